// Closing a deposit, and its report.

import { command, machine, simulate } from "./api.js";
import { dialog, h, link, show } from "./dom.js";
import { amounts, hasAny, number, plural, signed } from "./format.js";
import { depositName } from "./pockets.js";
import { printReceipt } from "./receipt.js";

const flag = (text) => h("p", { class: "flag" }, text);
const problem = (text) => h("p", { class: "problem" }, text);
let asking;

export function closeBatch() {
  const figures = h("div", { class: "closing" });
  const box = dialog(`Close batch ${machine.status.batch}?`, figures, "Close batch", async () => {
    const { batch, cards } = await command("close", { force: machine.status?.in_doubt.length > 0 });
    const stack = asking.stack;
    if (machine.session.demo) await simulate("empty").then(() => simulate("discard"));
    setTimeout(showReport, 0, batch, cards?.deposits ?? stack);
  });
  asking = { box, figures };
  followClosing(machine.status);
}

// Notes may still be landing, or someone else may act, while the dialog asks.
export function followClosing(status) {
  if (!asking?.box.open) return;
  const { box, figures } = asking;
  box.querySelector(".primary").hidden = !status?.open || status.state === "feeding";
  if (!status) return show(figures, null, () => problem("No connection to the machine."));
  if (status.open) asking.stack = status.cards?.deposits;
  box.querySelector("h2").textContent = box.ariaLabel = `Close batch ${status.batch}${status.reference ? `, ${status.reference}` : ""}?`;
  const content = closingFigures(status);
  show(figures, content.map((line) => line.textContent), () => content);
}

function closingFigures(status) {
  const { batch, totals, counted, manual, pieces, difference, in_doubt, hopper, pockets, waiting, cards, state } = status;
  const rejects = pockets.reduce((count, pocket) => count + (pocket.pieces > pocket.earlier ? pocket.rejected : 0), 0);
  const earlier = cards?.with_rejects ?? [], toCome = status.expecting.deposits;
  const sum = pieces > 0 ? [h("b", {}, plural(pieces, "piece")), ", not valued."] : [h("b", {}, amounts(totals)), ` in ${plural(counted, manual ? "piece" : "note")}.`];
  return [
    h("p", {}, counted || hasAny(totals) ? sum : "Nothing has been counted in it."),
    !status.open && h("p", {}, "It is closed now."),
    state === "feeding" && problem("The feed is running. Wait for it, or cancel and press Stop."),
    hasAny(difference) && flag(`It differs from the amount expected by ${signed(difference)}.`),
    waiting.filter((each) => each.batch === batch).flatMap((each) => each.marks).map((mark) => flag(`${mark.text} That waits for a supervisor.`)),
    rejects > 0 && flag(`${plural(rejects, "rejected note")} ${rejects === 1 ? "is" : "are"} still in the machine, and in no total.`),
    earlier.length > 0 && flag(`The rejects of ${earlier.slice(-3).map(depositName).join(", ")}${earlier.length > 3 ? " and others" : ""} have not been fed again. After closing, they cannot be.`),
    cards?.deposits > 1 && h("p", {}, `This also ends the stack of ${number(cards.deposits)} deposits with header cards.${toCome ? ` Another ${number(toCome)} stay${toCome === 1 ? "s" : ""} expected.` : ""}`),
    hopper && counted > 0 && state !== "feeding" && problem("The hopper still holds notes. Feed them or take them out, or the batch will wait for a supervisor."),
    in_doubt.length > 0 && problem("A recount is due. If you close now, the batch will wait for a supervisor."),
  ].flat().filter(Boolean);
}

export function showReport(batch, inStack = 0) {
  const page = h("iframe", { src: `api/reports/batch/${batch}`, title: `Report of batch ${batch}` });
  const away = (label, href) => link(label, href, { class: "button", onclick: () => box.close() });
  const box = dialog("Report", page, "Print", () => (machine.session.printer ? printReceipt({ batch }) : page.contentWindow.print()), "Done");
  box.classList.add("report");
  box.querySelector(".row").prepend(inStack > 1 ? away("All deposits", "#deposits") : away("This deposit", `#deposit/${batch}`));
}
