// Money is spelt as the machine spells it in its advice, receipts and reports: "1,500 EUR" and "0.50 EUR".
// Amounts stay decimal strings, which Intl formats exactly.

export function money(amount, currency, options = {}) {
  const places = new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().minimumFractionDigits;
  const digits = { minimumFractionDigits: Math.max(places, 2), maximumFractionDigits: 4, trailingZeroDisplay: "stripIfInteger" };
  return `${new Intl.NumberFormat("en", { ...digits, ...options }).format(amount)} ${currency}`;
}

export const faceValue = (value, currency) => money(value, currency);

export const amounts = (totals, options) =>
  Object.entries(totals).map(([currency, amount]) => money(amount, currency, options)).join(", ") || "0";

export const signed = (totals) => amounts(totals, { signDisplay: "exceptZero" });

export const hasAny = (totals) => Object.values(totals).some((amount) => Number(amount) !== 0);

// A difference, which after a piece count is in pieces.
export const differing = ({ pieces, ...totals }) =>
  [Object.keys(totals).length > 0 && signed(totals), pieces && `${pieces > 0 ? "+" : ""}${pieces} pieces`].filter(Boolean).join(", ");

export const denomination = (name) => faceValue(...name.split(" "));

export const number = (count) => count.toLocaleString("en");

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

// The machine's own time and zone, not the browser's.
export const time = (stamp) => `${stamp.slice(0, 10)} ${stamp.slice(11, 19)} ${stamp.slice(-6)}`;

export const clock = (stamp) => stamp.slice(11, 16);

// The date is left out on that day itself.
export const when = (stamp, day) => (stamp.slice(0, 10) === day ? clock(stamp) : `${stamp.slice(0, 10)} ${clock(stamp)}`);

export const daysAfter = (day, days) => new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);
