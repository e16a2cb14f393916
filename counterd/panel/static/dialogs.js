// What the operator's keys open.

import { command, machine, simulate } from "./api.js";
import { showReport } from "./closing.js";
import { button, choice, dialog, field, fill, h, tick, toast } from "./dom.js";
import { makeCards, showExpected } from "./expected.js";
import { AMOUNT, currencyChoice, decimal, fields, packCurrencies, packValues, valueAndCurrency } from "./fields.js";
import { amounts, denomination, signed } from "./format.js";
import { depositName } from "./pockets.js";
import { correctSerials } from "./serials.js";

const isSupervisor = () => machine.session.role === "supervisor";
const flag = (text) => h("p", { class: "flag" }, text);

export function describeDeposit() {
  // At a card that was not read, it names the notes that come next, and not the open deposit.
  const atCard = machine.status.hold?.name === "card", open = machine.status.open && !atCard;
  const reference = (open && machine.status.reference) || "", expected = open ? machine.status.expected : {};
  const currencies = [...new Set([...packCurrencies(), ...Object.keys(expected)])];
  const label = (code) => (currencies.length > 1 ? `Amount expected in ${code}` : "Amount expected");
  const listed = machine.status.expecting;
  const content = [
    fields(field("Reference", "reference", reference, { maxlength: 64, required: atCard, list: "next-references", autocomplete: "off" }), currencies.map((code) => field(label(code), code, expected[code], AMOUNT))),
    h("datalist", { id: "next-references" }, listed.next.map((each) => h("option", { value: each.reference }))),
    listed.deposits > 0 && h("p", { class: "muted" }, "A reference from the list of expected amounts brings its amount, unless you type another."),
  ];
  // Only what was changed is sent, so that a new customer does not inherit the last one's amounts.
  dialog(atCard ? "The reference on the card" : "Deposit", content, "Save", (given) => {
    const changed = currencies.filter((code) => given[code] !== expected[code]);
    return command("open", { reference: given.reference ?? "", amounts: Object.fromEntries(changed.map((code) => [code, decimal(given[code]) ?? ""])) });
  });
}

function recountAll() {
  const content = h("p", {}, "Take any uncounted notes out of the hopper and the reject pocket, and keep them aside. Then begin, and feed every note of this batch, with any bills that were keyed in. The count so far is voided, and stays in the log.");
  dialog("Recount the whole batch", content, "Begin recount", () => command("recount", { scope: "batch" }));
}

function beginSecondPass() {
  const content = h("p", {}, "To sort notes that this batch has already counted. Until you finish the pass, nothing is added to the total.");
  dialog("Second pass", content, "Begin", () => command("again", { on: true }));
}

function keyIn() {
  const value = choice("Value", "value", [...packValues(), ...(isSupervisor() ? [["", "Another value"]] : [])]);
  const other = [field("Other value", "other", "", { ...AMOUNT, required: true }), field("Its currency", "currency", packCurrencies()[0], { pattern: "[A-Za-z]{3}", required: true })];
  (value.onchange = () => other.forEach((each) => (each.hidden = each.control.disabled = value.control.value !== "")))();
  const { cards, recount } = machine.status, earlier = (!recount && cards?.with_rejects) || [];
  const whose = earlier.length > 0 && choice("Whose note", "batch", [["", "Choose…"], ...[...earlier, machine.status].map((each) => [each.batch, depositName(each)])]);
  if (whose) whose.control.required = true;
  const content = [
    h("p", {}, "For a note that the machine keeps refusing. It is recorded as manual, and not authenticated."),
    fields(whose, value, other, field("How many", "count", 1, { type: "number", min: 1, max: 1000, required: true })),
  ];
  dialog("Key in a note", content, "Add", (given) =>
    command("manual", { count: given.count, batch: given.batch, ...(given.other ? { value: decimal(given.other), currency: given.currency } : valueAndCurrency(given.value)) }));
}

function takeBack() {
  const list = h("ul", { class: "scroll entries" });
  const describe = ({ pieces, adjustment }) =>
    Object.entries(pieces).map(([name, count]) => `${count} × ${denomination(name)}`).join(", ") || `Adjusted by ${signed(adjustment)}`;
  const problem = h("p", { class: "problem", role: "alert" });
  const remove = (entry) => command("void", { record: entry.record }).then(draw, (error) => fill(problem, error.message));
  function draw({ entries }) {
    fill(problem);
    fill(list, entries.length === 0 ? h("li", {}, "Nothing that was entered by hand is left in this batch.") : entries.map((entry) =>
      h("li", {}, h("b", {}, describe(entry)), h("span", { class: "muted" }, `Record ${entry.record}`), button("Void", () => remove(entry), { "aria-label": `Void ${describe(entry)}` }))));
  }
  draw(machine.status);
  dialog("Void an entry", [h("p", {}, "A voided entry leaves the total, and stays in the log."), list, problem]);
}

const why = () => field("Comment", "comment", "", { required: true, maxlength: 500 });

function adjust() {
  const amount = field("Amount, with − to take off", "amount", "", { ...AMOUNT, pattern: `[\\-+]?${AMOUNT.pattern}`, inputmode: "text", required: true });
  dialog("Adjust the total", fields(amount, currencyChoice(), why()), "Adjust", (given) => command("adjust", { ...given, amount: decimal(given.amount) }));
}

export function settle({ batch }) {
  const { reference, marks, creditable } = machine.status.waiting.find((each) => each.batch === batch);
  const content = [
    marks.map((mark) => flag(mark.text)),
    h("p", {}, "The total stays as it was last counted. Say what was done about it."),
    Object.keys(creditable).length > 0 && tick(`Credit the host with the ${amounts(creditable)} that it lacks`, "credit", true),
    why(),
  ];
  dialog(`Settle batch ${batch}${reference ? `, ${reference}` : ""}`, content, "Settle", (given) => command("settle", { batch, comment: given.comment, credit: Boolean(given.credit) }));
}

function chooseWaiting() {
  const keys = machine.status.waiting.map((each) => button(`Batch ${each.batch} ${each.reference ?? ""}`, () => (box.close(), settle(each))));
  const box = dialog("Waiting for a supervisor", h("div", { class: "menu" }, keys));
}

export function reconcile() {
  const { owed_to } = machine.status.credits;
  const credits = Object.entries(machine.status.credits.in_doubt).map(([credit, name]) => [credit, `No. ${credit}: ${denomination(name)}, customer ${owed_to[credit].customer}, batch ${owed_to[credit].batch}`]);
  const outcomes = [["received", "The host has it"], ["resend", "Send it again"], ["paid", "It was paid by hand"]];
  const content = [h("p", {}, "Compare the host's own count first."), fields(choice("Credit", "credit", [...credits, ["", "All of them"]]), choice("Finding", "outcome", outcomes))];
  dialog("Credits in doubt", content, "Record", (given) => command("reconcile", given));
}

export function offerMore() {
  const { open, batch, entries, waiting, counted } = machine.status;
  const item = (label, action, enabled = true) => button(label, () => (box.close(), action()), { disabled: !enabled });
  const box = dialog("More", h("div", { class: "menu" },
    item("Key in a note", keyIn),
    item("Void an entry", takeBack, entries.length > 0),
    item("Expected amounts", showExpected),
    item("Header cards", makeCards),
    item("Recount the whole batch", recountAll, open),
    item("Second pass", beginSecondPass, open && counted > 0),
    item("The pockets are empty", () => (machine.session.demo ? simulate("empty") : command("empty"))),
    machine.status.serials && item("Serial numbers", correctSerials, batch > 0),
    machine.status.serials?.watched > 0 && isSupervisor() && item("Reload the watch list", async () => toast(`${(await command("watch")).entries} serials are watched.`)),
    item("Report and print", () => showReport(batch), batch > 0),
    isSupervisor() && [item("Adjust the total", adjust, batch > 0), item("Settle a batch", chooseWaiting, waiting.length > 0)]));
}
