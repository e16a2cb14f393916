// A receipt on the page, and on the machine's printer.

import { command, machine } from "./api.js";
import { h, link, onceKey, toast } from "./dom.js";

// `subject` has a `batch` or a `day`.
export async function printReceipt(subject) {
  toast("Printing…");
  const { outcome, message } = await command("print", subject);
  if (outcome === "in_doubt") throw new Error(message);
  toast(message);
}

export const printKey = (subject) => machine.session.printer && onceKey("Print receipt", () => printReceipt(subject));

export const reportKey = (path) => link("Report", `api/reports/${path}`, { class: "button", target: "_blank" });

export const receiptSheet = ({ title, rows }) =>
  h("div", { class: "receipt", role: "group", "aria-label": "Receipt" },
    h("h3", {}, title),
    rows.map((row) => (row ? h("p", { class: row.bold && "bold" }, h("span", {}, row.left), h("span", {}, row.right)) : h("hr"))));
