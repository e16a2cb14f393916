// One deposit: its figures, who did what to it, its rejects and its receipt.

import { command, machine } from "./api.js";
import { settle } from "./dialogs.js";
import { button, choice, dialog, field, h, link, scrollingCard } from "./dom.js";
import { AMOUNT, decimal, fields, packCurrencies } from "./fields.js";
import { plural, when, words } from "./format.js";
import { printKey, receiptSheet, reportKey } from "./receipt.js";
import { countedOf, depositName, differenceOf, expectedOf, factList, noteList, stateBadge } from "./rows.js";

const VOIDABLE = ["manual", "adjustment"];
const mayChange = () => machine.session.role === "supervisor" && !machine.session.office;

export function depositView(deposit) {
  const { batch } = deposit, day = deposit.opened.slice(0, 10);
  const reviewer = machine.session.role !== "operator";
  return h("div", { class: "columns with-side" },
    scrollingCard("The deposit",
      h("div", { class: "title" }, h("h2", {}, depositName(deposit)), stateBadge(deposit)),
      h("p", { class: "muted" }, [`Batch ${batch}`, when(deposit.opened), deposit.operators.join(", ")].filter(Boolean).join(" · ")),
      h("div", { class: "large" }, factList([
        ["Expected", expectedOf(deposit)],
        ["Counted", countedOf(deposit)],
        ["Difference", differenceOf(deposit)],
      ])),
      warnings(deposit).map((text) => h("p", { class: "flag" }, text)),
      settleKey(deposit),
      h("h3", {}, "History"),
      h("ol", { class: "history", "aria-label": "History" }, deposit.history.map((event) => eventItem(event, day))),
      deposit.unlisted > 0 && h("p", { class: "muted" }, `${deposit.unlisted} more records are not listed. An export has them all.`),
      h("div", { class: "row" }, keys(deposit, reviewer)),
      rejects(deposit, { day, placed: false, linked: reviewer, label: "Rejected notes" })),
    h("div", { class: "card side paper" },
      h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Its receipt" }, receiptSheet(deposit.receipt)),
      h("div", { class: "side-keys" }, printKey({ batch }), reportKey(`batch/${batch}`))));
}

const warnings = ({ marks, counted, authenticated, remarks }) => [
  ...marks.filter((mark) => !mark.settled).map((mark) => `${mark.text} That waits for a supervisor.`),
  ...remarks,
  ...(counted > 0 && !authenticated ? ["Not all of it was authenticated."] : []),
];

function eventItem(event, day) {
  const by = event.operator ?? (event.port === "machine" ? "the machine" : words(event.port ?? "not named").toLowerCase());
  return h("li", {},
    h("small", {}, when(event.time, day)),
    h("span", {}, event.voided_by ? [h("s", {}, event.text), " Voided."] : event.text, h("small", {}, `${by} · record ${event.seq}`)),
    mayChange() && VOIDABLE.includes(event.kind) && !event.voided_by && button("Void", () => takeBack(event), { "aria-label": `Void record ${event.seq}` }));
}

function settleKey(deposit) {
  const waits = machine.status?.waiting.some((each) => each.batch === deposit.batch);
  return mayChange() && waits && h("div", { class: "row" }, button("Settle", () => settle(deposit), { class: "primary" }));
}

function keys(deposit, reviewer) {
  return [
    mayChange() && machine.status && button("Adjust the total", () => adjust(deposit)),
    reviewer && !machine.session.office && link("All its notes", `#review/batch/${deposit.batch}`, { class: "button" }),
  ];
}

function rejects({ rejected, rejected_notes: notes, suspects }, options) {
  if (notes.length === 0) return [h("h3", {}, "Rejects"), h("p", { class: "muted" }, "No note was rejected.")];
  return [
    h("h3", {}, "Rejects"),
    h("p", { class: "muted" }, `Notes were rejected ${plural(rejected, "time")}. One that was fed again is listed each time.`,
      suspects && ` Suspect notes: ${suspects}.`, notes.length < rejected && ` Only ${notes.length} are shown.`),
    noteList(notes, options),
  ];
}

const why = () => field("Comment", "comment", "", { required: true, maxlength: 500, autocomplete: "off" });

function takeBack({ seq, text }) {
  dialog(`Void record ${seq}?`, [h("p", {}, `${text}. It leaves the total, and stays in the log.`), why()], "Void", ({ comment }) => command("void", { record: seq, comment }));
}

function adjust(deposit) {
  const codes = [...new Set([...Object.keys(deposit.totals), ...Object.keys(deposit.expected), ...packCurrencies()])];
  const amount = field("Amount, with − to take off", "amount", "", { ...AMOUNT, pattern: `[\\-+]?${AMOUNT.pattern}`, inputmode: "text", required: true });
  dialog(`Adjust ${depositName(deposit)}`, fields(amount, choice("Currency", "currency", codes.map((code) => [code, code])), why()), "Adjust",
    (given) => command("adjust", { ...given, amount: decimal(given.amount), batch: deposit.batch }));
}
