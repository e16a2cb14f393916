// Parts that the operator's dialogs share.

import { machine } from "./api.js";
import { choice, h } from "./dom.js";
import { denomination } from "./format.js";

// A comma before three digits may stand for thousands, so it is not taken.
export const AMOUNT = { inputmode: "decimal", pattern: "[0-9]+(\\.[0-9]{1,4}|,[0-9]{1,2})?", title: "Digits only, such as 1500 or 1500.50", autocomplete: "off" };

export const fields = (...children) => h("div", { class: "fields" }, children);
export const decimal = (text) => text?.replace(",", ".");
export const packValues = (values = machine.status.pack.values) => values.map((name) => [name, denomination(name)]);
export const packCurrencies = (values = machine.status.pack.values) => [...new Set(values.map((name) => name.slice(-3)))];

export function currencyChoice({ values, label = "Currency", name = "currency", chosen, any } = {}) {
  const codes = packCurrencies(values).map((code) => [code, code]);
  return codes.length > 1 && choice(label, name, any ? [["", any], ...codes] : codes, chosen);
}

export function valueAndCurrency(name) {
  const [value, currency] = name?.split(" ") ?? [];
  return value ? { value, currency } : {};
}
