// What is prepared before a stack is fed: the amounts expected, and the header cards.

import { command, request } from "./api.js";
import { button, choice, dialog, fill, h, reporting, table, tick, toast } from "./dom.js";
import { fields } from "./fields.js";
import { amounts, number, plural } from "./format.js";

const MOST_SHOWN = 200;
const KEPT_PAPER = "paper";

const depositTable = (deposits) =>
  h("div", { class: "scroll expected", tabindex: 0, role: "group", "aria-label": "Deposits expected" },
    table(["Reference", "Expected"], deposits.slice(0, MOST_SHOWN).map((each) => [each.reference, amounts(each.expected)])),
    deposits.length > MOST_SHOWN && h("p", { class: "muted" }, `And ${number(deposits.length - MOST_SHOWN)} more.`));

async function stillExpected() {
  const deposits = [];
  for (;;) {
    const page = await command("expect", { skip: deposits.length });
    deposits.push(...page.next);
    if (!page.next.length || deposits.length >= page.deposits) return deposits;
  }
}

export async function showExpected() {
  const deposits = await stillExpected();
  const problem = h("p", { class: "problem", role: "alert" });
  const file = h("input", { type: "file", accept: ".csv,.tsv,.txt,text/csv", hidden: true, "aria-label": "A CSV file" });
  file.onchange = async () => {
    // A copy, so that what is loaded is what was shown, even if the file is saved again meanwhile.
    const { name } = file.files[0];
    try {
      const content = new Blob([await file.files[0].arrayBuffer()]);
      preview(name, content, await request("POST", "expected/file", content), deposits.length);
      box.close();
    } catch (error) {
      fill(problem, `${name} was not loaded. ${error.message}.`);
    }
    file.value = "";
  };
  const forget = () => dialog("Clear the list?", h("p", {}, `The ${plural(deposits.length, "amount")} still expected will be forgotten. Deposits that have begun keep theirs.`), "Clear", async () => {
    await command("expect", { clear: true });
    box.close();
  });
  const box = dialog("Expected amounts", [
    deposits.length
      ? [h("p", {}, `${plural(deposits.length, "deposit")} still to come. Each gets its amount when its card is read or its reference is typed.`), depositTable(deposits)]
      : h("p", {}, "None are listed. Load a CSV file that has a column headed reference and one headed amount. With several currencies it also needs a column headed currency."),
    file, problem,
  ]);
  box.querySelector(".row").prepend(
    ...(deposits.length ? [button("Clear", forget), button("Make their cards", () => (box.close(), makeCards(deposits.map((each) => each.reference))))] : []),
    button("Load a CSV file…", () => file.click(), { class: !deposits.length && "primary" }));
  box.querySelector(".row > :last-child").focus();
}

function preview(name, content, { columns, deposits, totals, left_out: leftOut }, listed) {
  dialog(`Load ${name}?`, [
    h("p", {}, h("b", {}, `${plural(deposits.length, "deposit")}, ${amounts(totals)} in all`), `, from the columns ${columns.map((each) => `“${each.trim()}”`).join(", ")}.`),
    depositTable(deposits),
    leftOut.length > 0 && h("p", { class: "muted" }, `Left out: ${leftOut.slice(0, 3).join(" ")}${leftOut.length > 3 ? ` So are ${leftOut.length - 3} more lines.` : ""}`),
    listed > 0 && h("p", { class: "flag" }, `It replaces the list of ${plural(listed, "deposit")} still to come.`),
  ], "Load", async () => {
    await request("POST", "expected/file?load=true", content).catch((error) => Promise.reject(new Error(`${error.message}. The list may be incomplete: load it again.`)));
    setTimeout(reporting(showExpected));
  });
}

export function makeCards(references = []) {
  const typed = h("label", {}, "References, one on each line", h("textarea", { name: "references", rows: 4, required: true, spellcheck: "false", autocapitalize: "none" }, references.join("\n")));
  const usualPaper = localStorage.getItem(KEPT_PAPER) ?? (/-(US|CA|MX)$/.test(navigator.language) ? "letter" : "a4");
  const content = [
    typed,
    fields(choice("Paper", "paper", [["a4", "A4"], ["letter", "Letter"]], usualPaper), tick("Print both sides", "both_sides", true)),
    h("p", { class: "muted" }, "Print at actual size, turning on the long edge, and cut at the marks. Cards printed on one side need a laser printer."),
  ];
  dialog("Header cards", content, "Download PDF", async (given) => {
    const wanted = given.references.split("\n").map((line) => line.trim()).filter(Boolean);
    const body = JSON.stringify({ references: wanted, paper: given.paper, both_sides: Boolean(given.both_sides) });
    const response = await fetch("api/cards", { method: "POST", headers: { "content-type": "application/json" }, body }).catch(() => Promise.reject(new Error("No connection to the machine.")));
    if (!response.ok) throw new Error(`No cards were made: ${(await response.json()).detail}.`);
    const address = URL.createObjectURL(await response.blob());
    h("a", { href: address, download: "cards.pdf" }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
    localStorage.setItem(KEPT_PAPER, given.paper);
    toast(`cards.pdf holds ${plural(wanted.length, "card")}.`);
  });
}
