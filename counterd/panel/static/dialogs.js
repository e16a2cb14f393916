// What the operator's keys open.

import { command, get, machine, request, simulate } from "./api.js";
import { button, choice, dialog, field, h, tick, toast } from "./dom.js";
import { amounts, faceValue, signed } from "./format.js";
import { correctSerials } from "./serials.js";

export const MODES = {
  mixed: "Mixed value",
  pieces: "Piece count",
  single: "Single value",
  value: "Sort by value",
  face: "Sort by face",
  orientation: "Sort by orientation",
  series: "Sort by series",
  fitness: "Sort by fitness",
};
const AMOUNT = { inputmode: "decimal", pattern: "[0-9]+([.,][0-9]{1,2})?", title: "Digits only, such as 1500 or 1500.50", autocomplete: "off" };

const fields = (...children) => h("div", { class: "fields" }, children);
const decimal = (text) => text?.replace(",", ".");
const packValues = () => machine.status.pack.values.map((name) => [name, faceValue(...name.split(" "))]);
const packCurrencies = () => [...new Set(machine.status.pack.values.map((name) => name.slice(-3)))];

function currencyChoice(chosen, anyLabel) {
  const codes = packCurrencies().map((code) => [code, code]);
  return codes.length > 1 && choice("Currency", "currency", anyLabel ? [["", anyLabel], ...codes] : codes, chosen);
}

function valueAndCurrency(name) {
  const [value, currency] = name?.split(" ") ?? [];
  return value ? { value, currency } : {};
}

export async function chooseMode() {
  const { setup, pack } = machine.status;
  const packs = [...new Set([pack.name, ...(await get("packs")).packs])];
  const value = choice("Single value", "value", [["", "That of the first note"], ...packValues()], setup.value);
  const mode = choice("Mode", "mode", Object.entries(MODES), setup.mode);
  (mode.onchange = () => (value.control.disabled = mode.control.value !== "single"))();
  const content = fields(
    mode, value,
    choice("Currency pack", "pack", packs.map((name) => [name, name]), pack.name),
    currencyChoice(setup.currency, "All of the pack's"),
    field("Batch stop at notes", "notes", setup.stop_notes, { type: "number", min: 1 }),
    field("or at amount", "amount", setup.stop_amount, AMOUNT),
    tick("Add runs together", "add", setup.add));
  dialog("Mode", content, "Apply", async (given) => {
    const samePack = given.pack === machine.status.pack.name;
    if (!samePack) await command("pack", { name: given.pack });
    if (!given.amount) await command("limit", { notes: given.notes });
    await command("mode", { name: given.mode, ...(samePack && { currency: given.currency, ...valueAndCurrency(given.value) }) });
    if (given.amount) await command("limit", { notes: given.notes, amount: decimal(given.amount) });
    await command("add", { on: Boolean(given.add) });
  });
}

export function describeDeposit() {
  const { open, reference, expected } = machine.status;
  const [currency, amount] = (open && Object.entries(expected)[0]) || [];
  const content = fields(field("Reference", "reference", open && reference, { maxlength: 64 }), field("Amount expected", "expected", amount, AMOUNT), currencyChoice(currency));
  dialog("Deposit", content, "Save", (given) => command("open", { ...given, expected: decimal(given.expected) }));
}

export function closeBatch() {
  const { batch, totals, counted, manual, difference, in_doubt } = machine.status;
  const content = [
    h("p", {}, h("b", {}, amounts(totals)), ` in ${counted} ${manual ? "pieces" : "notes"}.`),
    Object.values(difference).some((amount) => amount !== "0") && h("p", { class: "flag" }, `It differs from the amount expected by ${signed(difference)}.`),
    in_doubt.length > 0 && h("p", { class: "problem" }, "A recount is due. If you close now, the batch is marked as in doubt."),
  ];
  dialog(`Close batch ${batch}?`, content, "Close batch", async () => {
    await command("close", { force: in_doubt.length > 0 });
    if (machine.session.demo) await simulate("empty");
    setTimeout(showReport, 0, batch);
  });
}

function showReport(batch) {
  const page = h("iframe", { src: `api/reports/batch/${batch}`, title: `Report of batch ${batch}` });
  const print = async () => {
    if (!machine.session.printer) return page.contentWindow.print();
    await request("POST", `receipts/${batch}`);
    toast("Receipt printed.");
  };
  dialog("Report", page, "Print", print, "Done");
}

export function beginRecount(whole = false) {
  const { in_doubt, doubted, recount, pockets } = machine.status;
  const earlier = pockets.filter((pocket) => pocket.earlier && pocket.kind === "stacker");
  const which = whole ? "every note of this batch"
    : recount ? "every note of this recount, again"
    : `the notes that were in ${in_doubt.join(" and ")} at the fault, with any that have landed on them since, but none taken out before it. They were counted as ${doubted.counted} notes, ${amounts(doubted.totals)}`;
  const content = [
    h("p", {}, `Keep any rejected notes aside for later. Leave every pocket empty, and put in the hopper ${which}. That count is voided, and stays in the log.`),
    earlier.map((pocket) => h("p", { class: "flag" }, `Leave out the bottom ${pocket.earlier} in ${pocket.name}: they belong to an earlier batch.`)),
  ];
  dialog("Recount", content, "Begin recount", async () => {
    await command("recount", { scope: whole ? "batch" : "doubted" });
    if (!machine.session.demo) return;
    await simulate("unload");
    await simulate(whole ? "refeed all" : "refeed stackers");
  });
}

function keyIn() {
  const content = [
    h("p", {}, "For a note that the machine keeps refusing. It is recorded as manual, and not authenticated."),
    fields(choice("Value", "value", packValues()), field("How many", "count", 1, { type: "number", min: 1, max: 1000, required: true })),
  ];
  dialog("Key in a note", content, "Add", (given) => command("manual", { count: given.count, ...valueAndCurrency(given.value) }));
}

const why = () => field("Comment", "comment", "", { required: true, maxlength: 500 });

function adjust() {
  const amount = field("Amount, with − to take off", "amount", "", { ...AMOUNT, pattern: `[\\-+]?${AMOUNT.pattern}`, inputmode: "text", required: true });
  dialog("Adjust the total", fields(amount, currencyChoice(), why()), "Adjust", (given) => command("adjust", { ...given, amount: decimal(given.amount) }));
}

export function settle() {
  const content = [h("p", {}, `The total is the recount's. Say what was done about the ${signed(machine.status.unsettled)}.`), why()];
  dialog("Settle the difference", content, "Settle", (given) => command("settle", given));
}

export function reconcile() {
  const credits = Object.entries(machine.status.credits.in_doubt).map(([credit, name]) => [credit, `No. ${credit}: ${faceValue(...name.split(" "))}`]);
  const outcomes = [["received", "The host has it"], ["resend", "Send it again"]];
  const content = [h("p", {}, "Compare the host's own count first."), fields(choice("Credit", "credit", [...credits, ["", "All of them"]]), choice("Finding", "outcome", outcomes))];
  dialog("Credits in doubt", content, "Record", (given) => command("reconcile", given));
}

export function offerMore() {
  const { open, batch } = machine.status;
  const item = (label, action, enabled = true) => button(label, () => (box.close(), action()), { disabled: !enabled });
  const box = dialog("More", h("div", { class: "menu" },
    item("Key in a note", keyIn),
    item("Recount the whole batch", () => beginRecount(true), open),
    item("The pockets are empty", () => (machine.session.demo ? simulate("empty") : command("empty"))),
    machine.status.serials && item("Serial numbers", correctSerials, batch > 0),
    machine.status.serials?.watched > 0 && machine.session.role === "supervisor" && item("Reload the watch list", async () => toast(`${(await command("watch")).entries} serials are watched.`)),
    item("Report and print", () => showReport(batch), batch > 0),
    machine.session.role === "supervisor" && item("Adjust the total", adjust, batch > 0)));
}
