// One note: its pictures beside a genuine one, its scores, and the findings on it.

import { command, machine } from "./api.js";
import { choice, fill, h, link, onceKey, toast } from "./dom.js";
import { plural, time, when, words } from "./format.js";
import { reportKey } from "./receipt.js";
import { depositAddress, depositName, noteList, noteTitle } from "./rows.js";
import { defectsOf, serialRow } from "./serials.js";

const HEADS = { value: "its value", direction: "its way up", authenticity: "its authenticity" };
const FIRST_SHOWN = 3; // channels; those that are over a limit come first
let overlay = "departure";

// `onReviewed` is called after a finding has been recorded or voided.
export function noteDetail(note, onReviewed) {
  const place = note.batch > 0 ? link(depositName(note.row), depositAddress(note.row)) : "In no deposit";
  const seen = note.pictured.length ? pictures(note) : note.reason && h("p", { class: "muted" }, "This note has no pictures, or they have expired.");
  const twins = note.twins.length > 0 && [h("h3", {}, "With the same serial"), noteList(note.twins, { label: "Notes with the same serial" })];
  const serial = [serialOf(note), twins];
  return [
    h("div", {},
      h("div", { class: "heading" }, h("h2", {}, noteTitle(note.row)), h("p", { class: "muted" }, place, " · ", h("span", { class: "amount" }, when(note.time)))),
      h("p", {}, note.detail ? `${words(note.detail)}.` : note.advice)),
    note.voided_by && h("p", { class: "flag" }, `The recount of record ${note.voided_by} voided this note's count: it is not in the total.`),
    causeFirst(note, { seen, serial, defects: defectsOf(note) }),
    note.reviews.map((review) => reviewLine(review, onReviewed)),
    note.reason && decisions(note, onReviewed),
    scores(note.explained),
    h("p", { class: "muted" }, `Record ${note.seq} · ${time(note.time)} · batch ${note.batch} · operator ${note.operator ?? "not named"} · ${note.where} · pack ${note.pack?.slice(0, 12)}. `, note.conclusion),
    h("div", { class: "row" }, reportKey(`note/${note.seq}`)),
  ];
}

function causeFirst(note, { seen, serial, defects }) {
  if (["watched", "duplicate"].includes(note.reason)) return [serial, seen, defects];
  return note.row.suspicious ? [seen, serial, defects] : [defects, seen, serial];
}

function serialOf(note) {
  if (!note.serial) return null;
  const corrections = note.corrections.map((each) => h("p", { class: "muted" }, `Set to ${each.serial} by ${each.operator ?? "someone not named"}, ${when(each.time)}.`));
  if (!machine.session.office) return [serialRow(note), corrections];
  const picture = h("img", { src: `api/records/${note.seq}/serial`, alt: "The serial as the sensor saw it" });
  return [h("div", { class: "serial" }, picture, h("p", {}, "Read as ", h("code", {}, note.serial))), corrections];
}

const reviewLine = (review, onReviewed) =>
  h("div", { class: "finding" },
    h("p", {}, h("b", {}, words(review.outcome)), ` by ${review.operator ?? "someone not named"}, ${when(review.time)}. ${review.comment}`),
    !machine.session.office && onceKey("Void", () => command("void", { record: review.seq }).then(() => onReviewed(false)), { "aria-label": `Void review ${review.seq}` }));

function decisions({ seq }, onReviewed) {
  const comment = h("input", { placeholder: "Comment", "aria-label": "Comment", maxlength: 500, autocomplete: "off" });
  const decide = (label, outcome, properties) => onceKey(label, async () => {
    const reply = await command("review", { record: seq, outcome, comment: comment.value, ask: true });
    toast(reply.message ?? `Record ${seq}: ${words(outcome).toLowerCase()}.`);
    await onReviewed(true);
  }, properties);
  return h("div", { class: "row decisions" }, comment, decide("Confirm", "confirmed", { class: "stop" }), decide("Overturn", "overturned", { class: "primary" }), decide("Handed in", "handed_in"));
}

function legend(shown) {
  if (shown === "note") return "";
  if (shown === "departure") return "Red departs from genuine notes. A yellow outline is over the limit.";
  return `The brightest parts weighed most when the network judged ${HEADS[shown]} (pGrad-CAM).`;
}

function pictures(note) {
  const overlays = [["note", "None"], ["departure", "Departure"], ...note.heads.map((head) => [head, `What decided ${HEADS[head]}`])];
  // The marks of wear on a genuine note would read as signs of forgery.
  const picker = choice("Overlay", "overlay", overlays, note.authenticity === "genuine" ? "note" : overlay);
  const grid = h("div", { class: "pictures" }), rest = h("div", { class: "pictures" }), key = h("p", { class: "muted" });
  const figure = (channel, shown, caption) =>
    h("figure", {}, h("img", { src: `api/records/${note.seq}/pictures/${channel}?show=${shown}`, alt: `${note.titles[channel]}, ${shown}`, loading: note.pictured.indexOf(channel) >= FIRST_SHOWN && "lazy" }), h("figcaption", {}, caption));
  function draw() {
    const shown = picker.control.value;
    // Under each channel is the same channel of a genuine note.
    const pairs = note.pictured.map((channel) => h("div", {}, figure(channel, shown, note.titles[channel]), note.referenced.includes(channel) && figure(channel, "reference", "A genuine note")));
    fill(grid, pairs.slice(0, FIRST_SHOWN));
    fill(rest, pairs.slice(FIRST_SHOWN));
    fill(key, `Shown upright. ${legend(shown)}`);
  }
  picker.onchange = () => ((overlay = picker.control.value), draw());
  draw();
  const more = note.pictured.length - FIRST_SHOWN;
  return [h("div", { class: "legend" }, key, picker), grid, more > 0 && h("details", {}, h("summary", {}, plural(more, "more channel")), rest)];
}

function scores(rows) {
  if (rows.length === 0) return null;
  const beyond = rows.filter((row) => row.beyond).map((row) => row.title.toLowerCase());
  return h("details", {},
    h("summary", {}, beyond.length ? `Scores. Beyond the limit: ${beyond.join("; ")}` : "Scores"),
    h("table", { class: "scores" },
      h("tr", {}, h("th", { scope: "col" }, "Measure"), ["Score", "Allowed"].map((title) => h("th", { scope: "col", class: "number" }, title))),
      rows.map((row) => h("tr", {},
        h("td", {}, row.title, h("small", {}, row.meaning)),
        h("td", { class: row.beyond ? "number problem" : "number" }, `${row.beyond ? "⚠ " : ""}${row.score.toFixed(2)}`),
        h("td", { class: "number" }, row.allowed)))));
}
