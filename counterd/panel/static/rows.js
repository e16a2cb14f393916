// Lists of deposits and notes, and a day's figures. They assume no element of any page, so an office uses them too.

import { h, link } from "./dom.js";
import { amounts, faceValue, hasAny, number, plural, signed, when, words } from "./format.js";

const STATES = { open: "Open", recount_due: "Recount due", recounting: "Recounting", waiting_for_supervisor: "Unsettled", closed: "Closed" };

// A row that names its machine is listed in an office, which serves that machine's pages in a folder.
const home = (row) => (row.machine ? `machines/${encodeURIComponent(row.machine)}/` : "");

export const depositAddress = (row) => `${home(row)}#deposit/${row.batch}`;
export const noteAddress = (row) => `${home(row)}#note/${row.seq}`;
export const depositName = (row) => row.reference ?? `Batch ${row.batch}`;
export const countedText = (row) => (Object.keys(row.totals).length || !row.counted ? amounts(row.totals) : plural(row.counted, "piece"));
export const stateBadge = (row) => h("span", { class: `badge ${row.deposit_state}` }, STATES[row.deposit_state]);

// A line for each currency, so that no amount is ever broken.
const lines = (totals, spell = amounts) => Object.entries(totals).map(([code, amount]) => h("span", { class: "amount" }, spell({ [code]: amount })));

export const countedOf = (row) => (Object.keys(row.totals).length ? lines(row.totals) : countedText(row));
export const expectedOf = (row) => (Object.keys(row.expected).length ? lines(row.expected) : h("span", { class: "muted" }, "—"));

export function differenceOf({ expected, difference, closed }) {
  if (Object.keys(expected).length === 0) return h("span", { class: "muted" }, "—");
  if (!hasAny(difference)) return h("span", { class: "agrees" }, "✓ 0");
  const off = Object.fromEntries(Object.entries(difference).filter(([, amount]) => Number(amount)));
  return h("b", { class: closed ? "differs" : "muted" }, lines(off, signed));
}

// With a `day`, times of that day are shown without their date.
export function depositTable(rows, { day, none = "No deposits." } = {}) {
  if (rows.length === 0) return h("p", { class: "muted empty" }, none);
  const amount = (title, ...content) => h("td", { class: "number", "data-title": title }, content);
  const line = (row) => h("tr", {},
    h("td", {}, link(depositName(row), depositAddress(row)),
      h("small", {}, [row.machine, row.reference && `Batch ${row.batch}`, when(row.opened, day), row.operators.join(", ")].filter(Boolean).join(" · ")),
      row.after_close && h("small", {}, h("span", { class: "flag" }, "After the day's close"))),
    amount("Expected", expectedOf(row)),
    amount("Counted", countedOf(row), row.share && h("small", {}, `${countedText(row.share)} on this day`)),
    amount("Difference", differenceOf(row)),
    h("td", {}, stateBadge(row)));
  const heading = (title, place) => h("th", { scope: "col", class: place % 4 ? "number" : null }, title);
  return h("table", { class: "deposits" },
    h("thead", {}, h("tr", {}, ["Deposit", "Expected", "Counted", "Difference", "State"].map(heading))),
    h("tbody", {}, rows.map(line)));
}

export const factList = (facts) => h("dl", { class: "facts" }, facts.filter(Boolean).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

export function dayFigures(figures, title = "Counted") {
  const off = (totals) => (hasAny(totals) ? h("b", { class: "differs" }, lines(totals, signed)) : "0");
  return h("div", { class: "day-figures" },
    h("p", { class: "muted" }, title),
    h("p", { class: "sum" }, countedOf(figures)),
    h("p", {}, `${plural(figures.deposits, "deposit")}, ${plural(figures.counted, figures.manual || figures.pieces ? "piece" : "note")}`),
    factList([["Over", off(figures.over)], ["Short", off(figures.short)], hasAny(figures.adjustments) && ["Adjustments", lines(figures.adjustments, signed)], figures.manual > 0 && ["Keyed in", number(figures.manual)]]));
}

function standing(note) {
  if (note.voided_by) return "Voided";
  if (note.reason) return words(note.reason);
  if (note.second_pass) return "Second pass";
  return note.fitness === "unfit" ? "Unfit" : "Counted";
}

export const noteTitle = (note) => `${note.suspicious ? "⚠ " : ""}${standing(note)}${note.value ? ` ${faceValue(note.value, note.currency)}` : ""}`;

// Without `placed`, it does not say which deposit the note is in.
export const noteSummary = (note, { day, placed = true } = {}) => [
  note.thumbnail && h("img", { src: `${home(note)}api/records/${note.seq}/thumbnail`, alt: "", loading: "lazy" }),
  h("span", { class: note.suspicious && "suspicious" },
    h("b", {}, noteTitle(note)), note.serial && [" ", h("code", {}, note.serial)],
    h("small", {}, [note.machine, when(note.time, day), placed && note.batch > 0 && depositName(note)].filter(Boolean).join(" · ")),
    note.finding && h("small", {}, `✓ ${words(note.finding)}`)),
];

// Without `linked`, for those who may not open a note.
export const noteList = (notes, { label = "Notes", linked = true, ...options } = {}) =>
  h("ul", { class: "notes", "aria-label": label }, notes.map((note) =>
    h("li", {}, linked ? link(noteSummary(note, options), noteAddress(note)) : h("div", {}, noteSummary(note, options)))));
