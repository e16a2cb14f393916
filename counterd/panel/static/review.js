// The review desk: the suspects' queue, search, charts, and reports.

import { get } from "./api.js";
import { showCharts } from "./charts.js";
import { checkKeys, lookAtTheLog } from "./check.js";
import { $, button, field, fill, filledIn, h, link, reporting, show } from "./dom.js";
import { words } from "./format.js";
import { noteDetail } from "./note.js";
import { noteSummary } from "./rows.js";
import { describeDefect } from "./serials.js";

const PAGE = 50, LONGEST_PAGE = 500;
const NONE = { queue: "No suspect notes are waiting for review.", unfit: "No note has been found unfit.", search: "No note matches." };
let tab = "queue", wanted, oldest, chosen, asked = 0;

export function setUpReview() {
  for (const key of document.querySelectorAll("[data-tab]")) key.onclick = reporting(() => openTab(key.dataset.tab));
  $("search").onsubmit = reporting((event) => (event.preventDefault(), list()));
  $("older").onclick = reporting(listOlder);
  $("export-found").onclick = reporting(() => save(`export/records.csv?${new URLSearchParams({ ...trimmed($("search")), kind: "note" })}`, "records.csv"));
  fill($("check-keys"), checkKeys());
}

// #review/batch/N lists that batch's notes.
export async function openReview() {
  const [, subject, batch] = location.hash.split("/");
  if (subject === "batch") {
    $("search").reset();
    $("search").elements.batch.value = batch;
  }
  lookAtTheLog();
  await openTab(subject === "batch" ? "search" : tab, true);
}

// On coming back from another page, the list keeps its length and its chosen note.
async function openTab(name, comingBack = false) {
  tab = name;
  for (const key of document.querySelectorAll("[data-tab]")) key.ariaPressed = key.dataset.tab === name;
  $("desk").hidden = !(name in NONE);
  for (const part of ["search", "charts", "reports"]) $(part).hidden = part !== name;
  $("review").scrollTop = $("reports").scrollTop = 0;
  if (name in NONE) return Promise.all([list(comingBack), countQueue()]);
  const now = await countQueue();
  if (name === "charts") await showCharts(now);
  else showReports(now.slice(0, 10));
}

async function countQueue() {
  const { unreviewed, reasons, now } = await get("statistics", { unreviewed: true });
  fill($("unreviewed"), `(${unreviewed})`);
  show($("search").elements.reason, reasons, () => [h("option", { value: "" }, "Any"), reasons.map((value) => h("option", { value }, words(value)))]);
  return now;
}

const trimmed = (form) => Object.fromEntries(Object.entries(filledIn(form)).map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));

function item(note) {
  if (note.unreadable) return h("li", { class: "problem" }, `⚠ Record ${note.seq} is damaged, and cannot be read.`);
  const defect = note.fitness === "unfit" && !note.row.suspicious && note.defects?.[0];
  const summary = noteSummary(note.row);
  if (defect) summary.at(-1).append(h("small", {}, describeDefect(defect)));
  return h("li", {}, button(summary, () => openNote(note.seq, true), { "data-seq": note.seq }));
}

async function fetchPage(before, limit = PAGE) {
  const mine = ++asked, notes = await get("records", { ...wanted, kind: "note", limit, ...(before && { before }) });
  if (mine !== asked) return null;
  oldest = notes.at(-1)?.seq;
  $("older").hidden = notes.length < limit;
  return notes.map(item);
}

async function listOlder() {
  $("found").append(...((await fetchPage(oldest)) ?? []));
}

async function list(comingBack = false) {
  wanted = { queue: { unreviewed: true }, unfit: { unfit: true }, search: trimmed($("search")) }[tab];
  const items = await fetchPage(null, comingBack ? Math.min(Math.max($("found").children.length, PAGE), LONGEST_PAGE) : PAGE).catch((error) => [h("li", { class: "problem" }, error.message)]);
  if (!items) return;
  fill($("found"), items);
  $("found").parentElement.scrollTop = 0;
  const kept = comingBack && $("found").querySelector(`[data-seq="${chosen}"]`);
  if (kept) kept.scrollIntoView({ block: "nearest" });
  await openOrSayNone(kept || $("found").querySelector("button"));
}

async function openOrSayNone(key) {
  if (key) return openNote(Number(key.dataset.seq));
  chosen = null;
  fill($("detail"), $("found").children.length === 0 && h("p", { class: "muted" }, NONE[tab]));
}

async function openNote(seq, byHand = false) {
  const again = chosen === seq;
  const note = await get(`records/${(chosen = seq)}`).catch((error) => ({ error }));
  if (chosen !== seq) return;
  for (const key of $("found").querySelectorAll("button")) key.ariaCurrent = key.dataset.seq === String(seq);
  fill($("detail"), note.error ? h("p", { class: "problem" }, note.error.message) : noteDetail(note, (decided) => onReviewed(seq, decided)));
  if (!again) $("detail").scrollTop = 0;
  // Where the note lies under the list, as on a phone.
  if (byHand && $("detail").offsetLeft <= $("found").offsetLeft) $("detail").scrollIntoView({ block: "start" });
  return note;
}

// The queue goes on with the note after this one, wherever in the list that is.
async function onReviewed(seq, decided) {
  const line = $("found").querySelector(`[data-seq="${seq}"]`)?.parentElement;
  if (tab === "queue" && decided && line) {
    if (!line.nextElementSibling && !$("older").hidden) await listOlder();
    const next = line.nextElementSibling ?? line.previousElementSibling;
    line.remove();
    await openOrSayNone(next?.querySelector("button"));
  } else {
    const note = await openNote(seq);
    if (note?.row) line?.replaceWith(item(note));
    $("found").querySelector(`[data-seq="${seq}"]`)?.setAttribute("aria-current", "true");
  }
  $("detail").focus({ preventScroll: true });
  await countQueue();
}

const EXPORTS = [["deposits.csv", "Deposits, CSV"], ["records.csv", "Records, CSV"], ["records.jsonl", "Records, JSONL"], ["notes.fsn", "Serials, FSN"]];

function showReports(today) {
  const since = field("From", "since", today, { type: "date" }), until = field("To", "until", today, { type: "date" });
  const period = h("form", { class: "row" }, since, until, button("All days", () => {
    since.control.value = until.control.value = "";
  }));
  const download = ([name, label]) => button(label, () => save(`export/${name}?${new URLSearchParams(filledIn(period))}`, name));
  fill($("exports"),
    period,
    h("div", { class: "row" }, EXPORTS.map(download)),
    h("p", { class: "muted" }, "The reports of a day and of a deposit are on their pages, under ", link("Deposits", "#deposits"), "."),
    h("div", { class: "row" }, link("All reviewed notes as a training folder", "api/export/training.zip", { class: "button", download: true })));
}

// A link would save a refusal as if it were the file, so the answer is looked at first.
async function save(path, name) {
  const response = await fetch(`api/${path}`);
  if (!response.ok) throw new Error(words((await response.json()).detail));
  await response.body.cancel();
  link("", `api/${path}`, { download: name }).click();
}
