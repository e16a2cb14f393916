import { command, get, request } from "./api.js";
import { showCharts } from "./charts.js";
import { $, button, choice, field, fill, filledIn, h, reporting, toast } from "./dom.js";
import { faceValue, number, time, words } from "./format.js";
import { currentSerial, defectsOf, describeDefect, serialRow } from "./serials.js";

const REASONS = ["suspect", "counterfeit", "composed", "inked", "watched", "duplicate", "turn_over", "unfit", "unrecognised", "defaced", "damaged", "double", "chained", "half", "late", "jam"];
const PAGE = 50;
let tab = "queue", oldest, overlay = "departure", chosen, asked = 0;

export function setUpReview() {
  for (const key of document.querySelectorAll("[data-tab]")) key.onclick = reporting(() => openTab(key.dataset.tab));
  fill($("reasons"), REASONS.map((reason) => h("option", { value: reason })));
  $("search").onsubmit = reporting((event) => (event.preventDefault(), list()));
  $("older").onclick = reporting(() => list(oldest));
}

export async function openReview() {
  await openTab(tab);
  const last = await get("verification");
  await (last.time ? showVerification(last) : verify());
}

async function openTab(name) {
  tab = name;
  for (const key of document.querySelectorAll("[data-tab]")) key.ariaPressed = key.dataset.tab === name;
  $("desk").hidden = !["queue", "unfit", "search"].includes(name);
  for (const part of ["search", "charts", "reports"]) $(part).hidden = part !== name;
  const statistics = await get("statistics", { unreviewed: true });
  fill($("unreviewed"), `(${statistics.unreviewed})`);
  if (name === "charts") await showCharts(statistics.now);
  else if (name === "reports") showReports(statistics.now.slice(0, 10));
  else await list();
}

async function verify() {
  fill($("verification"), "Verifying the log…");
  showVerification(await request("POST", "verification"));
}

function showVerification(outcome) {
  fill($("verification"), outcome.ok
    ? `✓ Log intact: ${number(outcome.records)} records at ${outcome.time.slice(11, 16)}`
    : h("span", { class: "problem" }, `⚠ Log FAILED: ${outcome.problem}`));
}

const standing = (note) => (note.voided_by ? "voided" : note.reason ?? (note.second_pass ? "second pass" : note.fitness === "unfit" ? "unfit" : "counted"));
const claim = (note) => words(standing(note)) + (note.value ? ` ${faceValue(note.value, note.currency)}` : "");

async function list(before) {
  const search = filledIn($("search"));
  const wanted = { queue: { unreviewed: true }, unfit: { unfit: true, kind: "note" }, search: { ...search, ...(search.serial ? { kind: "note" } : { rejected: true }) } }[tab];
  const mine = ++asked;
  const notes = await get("records", { ...wanted, limit: PAGE, ...(before && { before }) });
  if (mine !== asked) return;
  oldest = notes.at(-1)?.seq;
  $("older").hidden = notes.length < PAGE;
  const items = notes.map((note) =>
    h("li", {}, button([
      note.evidence?.planes && h("img", { src: `api/records/${note.seq}/thumbnail`, alt: "", loading: "lazy" }),
      h("span", {}, h("b", {}, claim(note)), h("br"), `${note.time.slice(0, 10)} ${note.time.slice(11, 16)}`,
        note.serial && [h("br"), currentSerial(note)],
        note.fitness === "unfit" && [h("br"), describeDefect(note.defects[0])],
        note.reviews.length > 0 && [h("br"), `✓ ${words(note.reviews.at(-1).outcome)}`]),
    ], () => openNote(note.seq), { "data-seq": note.seq })));
  if (before) return $("found").append(...items);
  fill($("found"), items);
  chosen = null;
  if (notes.length) await openNote(notes[0].seq);
  else fill($("detail"), h("p", { class: "muted" }, tab === "queue" ? "No suspect notes are waiting for review." : tab === "unfit" ? "No note has been found unfit." : "No note matches."));
}

async function openNote(seq) {
  const note = await get(`records/${(chosen = seq)}`);
  if (chosen !== seq) return;
  for (const key of $("found").querySelectorAll("button")) key.ariaCurrent = key.dataset.seq === String(seq);
  const comment = field("Comment", "comment", "", { maxlength: 500 });
  const decide = (label, outcome, properties) => button(label, async () => {
    await command("review", { record: seq, outcome, comment: comment.control.value });
    toast(`Record ${seq}: ${words(outcome).toLowerCase()}.`);
    await (tab === "queue" ? openTab(tab) : openNote(seq));
    $("detail").focus();
  }, properties);
  const scores = Object.entries(note.scores).map(([name, score]) => `${name} ${score.toFixed(2)}${name in (note.limits ?? {}) ? ` (limit ${note.limits[name].toFixed(2)})` : ""}`);
  const [grid, picker] = note.pictured.length ? pictures(note) : [];
  fill($("detail"),
    h("div", { class: "row heading" }, h("div", {}, h("h2", {}, claim(note)), note.detail ? `${words(note.detail)}.` : note.advice), picker),
    note.voided_by && h("p", { class: "flag" }, `The recount of record ${note.voided_by} voided this note's count: it is not in the total.`),
    serialRow(note),
    defectsOf(note),
    grid ?? (note.reason && h("p", { class: "muted" }, "This note has no pictures, or they have expired.")),
    note.reason && h("div", { class: "row" }, comment, decide("Confirm", "confirmed", { class: "stop" }), decide("Overturn", "overturned", { class: "primary" }), decide("Handed in", "handed_in")),
    note.reviews.map((review) => h("p", {}, h("b", {}, words(review.outcome)), ` by ${review.operator ?? "someone not named"}, ${time(review.time)}. ${review.comment} `,
      button("Void", () => command("void", { record: review.seq }).then(() => openNote(seq)), { "aria-label": `Void review ${review.seq}` }))),
    h("p", { class: "muted" }, `Record ${seq} · ${time(note.time)} · batch ${note.batch} · operator ${note.operator ?? "not named"} · pack ${note.pack.slice(0, 12)}. `, note.conclusion),
    h("p", { class: "muted" }, scores.join(" · ")),
    h("a", { class: "button", href: `api/reports/note/${seq}`, target: "_blank" }, "Printable report"));
}

function pictures(note) {
  const overlays = [["note", "None"], ["departure", "Departure"], ...note.heads.map((head) => [head, `pGrad-CAM: ${head}`])];
  const picker = choice("Overlay", "overlay", overlays, overlay);
  const grid = h("div");
  const figure = (channel, shown, caption) =>
    h("figure", {}, h("img", { src: `api/records/${note.seq}/pictures/${channel}?show=${shown}`, alt: `${note.titles[channel]}, ${shown}` }), h("figcaption", {}, caption));
  (picker.onchange = () => {
    overlay = picker.control.value;
    // Three channels, and under each the same channel of a genuine note.
    const rows = [];
    for (let first = 0; first < note.pictured.length; first += 3) {
      const channels = note.pictured.slice(first, first + 3);
      const references = channels.map((channel) => (note.referenced.includes(channel) ? figure(channel, "reference", "A genuine note") : h("div")));
      rows.push(h("div", { class: "pictures" }, channels.map((channel) => figure(channel, overlay, note.titles[channel]))));
      if (note.reference) rows.push(h("div", { class: "pictures" }, references));
    }
    fill(grid, rows);
  })();
  return [grid, picker];
}

function showReports(today) {
  const opener = (input, path, label) => h("form", {
    class: "row",
    onsubmit: (event) => (event.preventDefault(), window.open(`api/reports/${path}/${input.control.value}`)),
  }, input, h("button", {}, label));
  const search = new URLSearchParams(filledIn($("search")));
  const download = (path, label) => h("a", { class: "button", href: `api/${path}`, download: true }, label);
  fill($("reports"),
    h("h2", {}, "Reports"),
    h("div", { class: "row" },
      opener(field("Day", "day", today, { type: "date", required: true }), "day", "Day report"),
      opener(field("Batch number", "batch", "", { type: "number", min: 1, required: true }), "batch", "Batch report")),
    h("h2", {}, "Export"),
    h("div", { class: "row" },
      download(`export/records.csv?${search}`, search.size ? "Records searched for, CSV" : "All records, CSV"),
      download(`export/deposits.csv?${search}`, "Deposits, CSV"),
      download(`export/records.jsonl?${search}`, "JSON Lines"),
      download(`export/notes.fsn?${search}`, "Serials as FSN"),
      download("export/training.zip", "Reviewed notes as a training folder")),
    h("h2", {}, "The log"),
    h("div", { class: "row" }, button("Verify now", verify), download("checkpoint", "Checkpoint to keep elsewhere")));
}
