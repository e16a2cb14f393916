// What each pocket holds, and the rejected notes with the header cards between them.

import { get } from "./api.js";
import { $, fill, h, link, show } from "./dom.js";
import { amounts, money, number, plural, words } from "./format.js";

let rejectsShown, rejectsLoading;

export const depositName = ({ batch, reference }) => reference || `Batch ${batch}`;
const depositLink = (part) => link(depositName(part), `#deposit/${part.batch}`);

export function showPockets(status) {
  show($("pockets"), status.pockets, () => status.pockets.map(pocketRow));
  if (!$("count").hidden) showRejects(status);
}

function pocketRow(pocket) {
  const { name, pieces, capacity, strap, full } = pocket;
  const ready = strap === "complete" ? "✓ Strap" : full && "Full";
  return h("div", { class: `pocket${pieces ? "" : " vacant"}${ready ? " ready" : ""}` },
    h("b", {}, words(name)),
    h("span", { class: "holds" }, ready && h("span", { class: "flag" }, ready), " ", h("span", {}, contents(pocket))),
    h("span", { class: "number" }, number(pieces), capacity && h("small", {}, ` / ${number(capacity)}`)),
    capacity && h("progress", { value: pieces, max: capacity, "aria-label": `${name} level` }));
}

function contents({ pieces, counted, values, totals, rejected, cards, deposits }) {
  if (!pieces) return "empty";
  const whose = new Set(deposits.map((part) => part.batch)).size;
  const worth = values.length === 1 ? `${values[0].count} × ${money(values[0].value, values[0].currency)}` : values.length > 1 && amounts(totals);
  return [
    counted > 0 && (worth || plural(counted, "piece")),
    counted > 0 && whose > 1 && "several deposits",
    rejected > 0 && plural(rejected, "reject"),
    cards > 0 && plural(cards, "card"),
  ].filter(Boolean).join(", ");
}

async function showRejects(status) {
  const pockets = status.pockets.filter((pocket) => pocket.rejected || pocket.cards);
  const key = JSON.stringify([Boolean(status.cards), pockets.map((pocket) => [pocket.rejected, pocket.cards, pocket.since, pocket.deposits])]);
  if (key === rejectsShown || rejectsLoading) return;
  rejectsLoading = true;
  try {
    const notes = await get("rejects");
    // A note that is already listed keeps its element, so that its picture does not flicker.
    const listed = new Map([...$("rejects").children].map((item) => [item.dataset.seq, item]));
    const item = (note, part) => listed.get(String(note.seq)) ?? rejectItem(note, part);
    const items = status.cards || pockets.some((pocket) => pocket.cards)
      ? pockets.flatMap((pocket) => amongCards(pocket, notes.filter((note) => note.pocket === pocket.name), item))
      : notes.map((note) => item(note));
    fill($("rejects"), items.length ? items : h("li", { class: "muted" }, "No rejected notes."));
    rejectsShown = key;
  } catch {
    // The next status tries again.
  }
  rejectsLoading = false;
}

// Top first, so each deposit's rejects come above its card. Cards with nothing between them share a line.
function amongCards(pocket, notes, item) {
  const items = [];
  let bare = [];
  const endRun = () => (bare.length && items.push(cardItem(bare)), (bare = []));
  for (const part of pocket.deposits.toReversed()) {
    const own = [];
    while (own.length < part.pieces && notes[0]?.batch === part.batch) own.push(notes.shift());
    const apart = part.pieces > 0 || !part.reference;
    if (apart) endRun();
    items.push(...own.map((note) => item(note, part)));
    if (own.length < part.pieces && !part.batch) items.push(h("li", { class: "muted" }, `${plural(part.pieces, "piece")} to put back in the hopper`));
    if (part.card) bare.push(part);
    if (apart) endRun();
  }
  endRun();
  const unlisted = pocket.cards - pocket.deposits.filter((part) => part.card).length;
  return [...items, ...notes.map((note) => item(note, { batch: note.batch })), unlisted > 0 && h("li", { class: "muted" }, `${plural(unlisted, "more card")} lower down`)].filter(Boolean);
}

function cardItem(parts) {
  const name = (part) => (!part.reference ? "not read" : part.batch ? depositLink(part) : part.reference);
  const text = parts.length === 1 ? ["Header card ", name(parts[0])] : [`${parts.length} header cards, `, name(parts[0]), " down to ", name(parts.at(-1))];
  return h("li", { class: "header-card" }, h("span", { class: "stripes" }), h("p", {}, text));
}

const rejectItem = (note, part) =>
  h("li", { "data-seq": note.seq, class: note.suspicious && "suspicious" },
    note.evidence?.planes && h("img", { src: `api/records/${note.seq}/thumbnail`, alt: "", loading: "lazy" }),
    h("p", {}, h("b", {}, `${note.suspicious ? "⚠ " : ""}${words(note.reason)}`), note.serial && ` ${note.serial}`, part && [" · ", depositLink(part)],
      h("br"), note.second_pass && !note.suspicious ? "It is already counted. Feed it again only within this second pass." : note.advice,
      h("br"), h("span", { class: "muted" }, words(note.where))));
