// The Mode key and its dialog.

import { command, get, machine } from "./api.js";
import { choice, dialog, field, fill, h, reporting, tick } from "./dom.js";
import { AMOUNT, currencyChoice, decimal, fields, packValues, valueAndCurrency } from "./fields.js";
import { denomination, faceValue } from "./format.js";

const MODES = {
  mixed: "Mixed value",
  pieces: "Piece count",
  single: "Single value",
  value: "Sort by value",
  face: "Sort by face",
  orientation: "Sort by orientation",
  series: "Sort by series",
  fitness: "Sort by fitness",
};

export function describeSetup(setup) {
  const mode = setup.mode === "single" && setup.value ? `Only ${denomination(setup.value)}` : MODES[setup.mode];
  const stop = setup.stop_amount ? faceValue(setup.stop_amount, setup.stop_currency) : setup.stop_notes;
  return [mode, setup.currency && `${setup.currency} only`, stop && `stop at ${stop}`].filter(Boolean).join(", ");
}

export async function chooseMode() {
  const { setup, pack } = machine.status;
  const packs = [...new Set([pack.name, ...(await get("packs")).packs])];
  const mode = choice("Mode", "mode", Object.entries(MODES), setup.mode);
  const chosenPack = choice("Currency pack", "pack", packs.map((name) => [name, name]), pack.name);
  const value = h("div"), currency = h("div"), stopCurrency = h("div");
  const offer = (values) => {
    fill(value, choice("Single value", "value", [["", "That of the first note"], ...packValues(values)], setup.value_from_first_note ? "" : setup.value));
    fill(currency, currencyChoice({ values, chosen: setup.currency, any: "All of the pack's" }));
    fill(stopCurrency, currencyChoice({ values, label: "Currency of that amount", name: "stop_currency", chosen: setup.stop_currency }));
    for (const each of [currency, stopCurrency]) each.hidden = !each.children.length;
    mode.onchange();
  };
  mode.onchange = () => (value.querySelector("select").disabled = mode.control.value !== "single");
  chosenPack.onchange = reporting(async () => {
    const name = chosenPack.control.value;
    offer([]);
    const { values } = name === pack.name ? pack : await get("packs/values", { name });
    if (name === chosenPack.control.value) offer(values);
  });
  offer(pack.values);
  const content = fields(
    mode, value, chosenPack, currency,
    field("Batch stop at notes", "notes", setup.stop_notes, { type: "number", min: 1 }),
    field("or at amount", "amount", setup.stop_amount, AMOUNT),
    stopCurrency,
    tick("Add runs together", "add", setup.add));
  dialog("Mode", content, "Apply", (given) => {
    const single = valueAndCurrency(given.value);
    return command("setup", {
      pack: given.pack === pack.name ? null : given.pack,
      mode: given.mode,
      value: single.value ?? "",
      value_currency: single.currency,
      currency: given.currency ?? "",
      stop_notes: given.notes ?? 0,
      stop_amount: decimal(given.amount) ?? "",
      stop_currency: given.stop_currency,
      add: Boolean(given.add),
    });
  });
}
