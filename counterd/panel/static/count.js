import { command, get } from "./api.js";
import { banner } from "./banner.js";
import * as dialogs from "./dialogs.js";
import { chooseMode, describeSetup } from "./mode.js";
import { $, fill, h, reporting, show, table } from "./dom.js";
import { amounts, differing, faceValue, money, number, signed, words } from "./format.js";

const STATES = { idle: "● Ready", feeding: "▶ Counting", paused: "❚❚ Paused", fault: "⚠ Stopped" };
const KEYS = ["start", "stop", "mode", "deposit", "more", "close"];
let rejectsShown, rejectsLoading;

export function setUpCount() {
  const actions = {
    start: () => command("start"),
    stop: () => command("stop"),
    mode: chooseMode,
    deposit: dialogs.describeDeposit,
    more: dialogs.offerMore,
    close: dialogs.closeBatch,
  };
  for (const key of KEYS) $(key).onclick = reporting(actions[key]);
  showCount(null);
}

export function showCount(status) {
  for (const key of KEYS) $(key).disabled = !status;
  show($("mode"), status?.setup ?? null, () => ["Mode", status && h("small", {}, describeSetup(status.setup))]);
  if (!status) return fill($("total"), "—");
  $("close").disabled = !status.open;
  $("state").className = status.state;
  fill($("state"), status.state !== "feeding" && status.deposit_state === "recount_due" ? "⚠ Recount due" : STATES[status.state]);
  fill($("hint"), status.advice.level === "routine" && status.state !== "feeding" && status.advice.text);
  const batch = status.batch ? `Batch ${status.batch}${status.open ? "" : ", closed"}` : "No batch yet";
  fill($("batch"), [status.recount ? `Recount of ${batch}` : status.second_pass ? `Second pass of ${batch}` : batch, status.reference, status.pack.name].filter(Boolean).join(" · "));
  showTotal(status);
  show($("values"), status.values, () =>
    status.values.length > 0 &&
    table(["Value", "Notes", "Amount"], status.values.map((row) => [faceValue(row.value, row.currency), number(row.count), money(row.amount, row.currency)])));
  show($("pockets"), status.pockets, () => status.pockets.map(pocketLevel));
  show($("notice"), status.advice, () => banner(status.advice));
  if (!$("count").hidden) showRejects(status);
}

function showTotal(status) {
  const nothing = status.faults.some((fault) => fault.name === "no_pack") ? {} : { [status.pack.values[0].slice(-3)]: "0" };
  const totals = Object.keys(status.totals).length ? status.totals : nothing;
  const pieces = status.pieces || (status.setup.mode === "pieces" && !status.values.length);
  const text = pieces ? `${number(status.pieces)} pieces` : amounts(totals);
  fill($("total"), text);
  $("total").classList.toggle("long", text.length > 12);
  const difference = Object.values(status.difference);
  fill($("facts"),
    h("span", {}, h("b", {}, number(status.counted)), " counted"),
    h("span", {}, h("b", {}, number(status.rejected)), " rejected"),
    status.unfit.counted > 0 && h("span", {}, `${status.unfit.counted} unfit, worth ${amounts(status.unfit.totals)}`),
    status.manual > 0 && h("span", {}, `${status.manual} keyed in`),
    Object.keys(status.adjustments).length > 0 && h("span", {}, `adjusted by ${signed(status.adjustments)}`),
    unsettled(status),
    status.counted > 0 && !status.authenticated && h("span", { class: "flag" }, "Not authenticated", status.pack.unchecked_because && `: ${status.pack.unchecked_because.split(". ")[0]}`),
    difference.length > 0 && (difference.every((amount) => amount === "0")
      ? h("b", {}, "✓ As expected")
      : h("span", { class: "flag" }, `Difference ${signed(status.difference)}`)));
}

// Each batch's difference is its own: they are never added up.
function unsettled({ waiting, batch }) {
  const own = waiting.find((each) => each.batch === batch), earlier = waiting.filter((each) => each !== own);
  const describe = (each) => differing(each.unsettled) || "for a supervisor";
  return [
    own && h("span", { class: "flag" }, `Unsettled ${describe(own)}`),
    earlier.length > 0 && h("span", { class: "flag" }, `Batch ${earlier.at(-1).batch} unsettled ${describe(earlier.at(-1))}${earlier.length > 1 ? `, and ${earlier.length - 1} more` : ""}`),
  ];
}

const pocketLevel = ({ name, pieces, capacity }) =>
  h("div", { class: "pocket" }, name,
    capacity ? h("progress", { value: pieces, max: capacity, "aria-label": `${name} level` }) : h("span"),
    h("span", { class: "number" }, capacity ? `${pieces} / ${capacity}` : number(pieces)));

async function showRejects(status) {
  const key = JSON.stringify(status.pockets.map((pocket) => pocket.rejected && [pocket.rejected, pocket.since]));
  if (key === rejectsShown || rejectsLoading) return;
  rejectsLoading = true;
  try {
    const notes = await get("rejects");
    const items = new Map([...$("rejects").children].map((item) => [item.dataset.seq, item]));
    fill($("rejects"), notes.length ? notes.map((note) => items.get(String(note.seq)) ?? rejectItem(note)) : h("li", { class: "muted" }, "No rejected notes."));
    rejectsShown = key;
  } catch {
    // The next status tries again.
  }
  rejectsLoading = false;
}

const rejectItem = (note) =>
  h("li", { "data-seq": note.seq, class: note.suspicious && "suspicious" },
    note.evidence?.planes && h("img", { src: `api/records/${note.seq}/thumbnail`, alt: "", loading: "lazy" }),
    h("p", {}, h("b", {}, `${note.suspicious ? "⚠ " : ""}${words(note.reason)}`), note.serial && ` ${note.serial}`,
      h("br"), note.second_pass && !note.suspicious ? "It is already counted. Feed it again only within this second pass." : note.advice,
      h("br"), h("span", { class: "muted" }, words(note.where))));
