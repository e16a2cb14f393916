// Amounts stay decimal strings, which Intl formats exactly.

export const money = (amount, currency, options = {}) =>
  new Intl.NumberFormat(undefined, { style: "currency", currency, ...options }).format(amount);

export const faceValue = (value, currency) => money(value, currency, { trailingZeroDisplay: "stripIfInteger" });

export const amounts = (totals, options) =>
  Object.entries(totals).map(([currency, amount]) => money(amount, currency, options)).join(" + ") || "0";

export const signed = (totals) => amounts(totals, { signDisplay: "exceptZero" }).replaceAll(" + ", ", ");

// A difference, which after a piece count is in pieces.
export const differing = ({ pieces, ...totals }) =>
  [Object.keys(totals).length > 0 && signed(totals), pieces && `${pieces > 0 ? "+" : ""}${pieces} pieces`].filter(Boolean).join(", ");

export const denomination = (name) => faceValue(...name.split(" "));

export const number = (count) => count.toLocaleString();

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

// The machine's own time and zone, not the browser's.
export const time = (stamp) => `${stamp.slice(0, 10)} ${stamp.slice(11, 19)} ${stamp.slice(-6)}`;
