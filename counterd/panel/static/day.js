// One day's deposits with their sum, and its close.

import { command, get, machine } from "./api.js";
import { button, dialog, field, h, link, scrollingCard, toast } from "./dom.js";
import { amounts, hasAny, plural, signed, when } from "./format.js";
import { printKey, printReceipt, reportKey } from "./receipt.js";
import { countedText, dayFigures, depositAddress, depositName, depositTable, differenceOf, factList } from "./rows.js";

export function dayView(day) {
  const none = day.operator ? "You have counted nothing on this day." : "Nothing was counted on this day.";
  const title = `${day.operator ? "Your shift" : "Counted"} ${day.date === day.today ? "today" : `on ${day.date}`}`;
  return h("div", { class: "columns with-side" },
    scrollingCard("Deposits of the day",
      unfinishedList(day.unfinished.filter((row) => row.deposit_state !== "open" || day.date !== day.today || day.closings?.length > 0), true),
      depositTable(day.deposits.toReversed(), { day: day.date, none })),
    h("div", { class: "card side first" },
      h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "The day's sum" },
        dayFigures(day.figures, title), !day.operator && closings(day), differing(day)),
      !day.operator && h("div", { class: "side-keys" }, closeKey(day), printKey({ day: day.date }), reportKey(`day/${day.date}`))));
}

// The deposits that make up the day's over and short.
function differing({ deposits, date }) {
  const rows = deposits.filter((row) => row.closed?.startsWith(date) && hasAny(row.difference));
  return rows.length > 0 && h("div", { class: "differing" }, h("p", { class: "muted" }, `${plural(rows.length, "deposit")} not as expected`),
    factList(rows.map((row) => [link(depositName(row), depositAddress(row)), differenceOf(row)])));
}

function closings({ day_state, closings, date }) {
  if (day_state === "open") return h("p", { class: "muted", id: "day-state" }, "The day is not closed.");
  const last = closings.at(-1);
  const closed = `${closings.length > 1 ? "Closed again" : "Closed"} at ${when(last.time, date)} by ${last.operator ?? "someone not named"}`;
  if (day_state === "closed") return h("p", { id: "day-state" }, h("b", { class: "agrees" }, `✓ ${closed}.`), ` ${last.comment}`);
  return h("p", { class: "flag", id: "day-state" }, `Changed since its close. ${closed}, with ${countedText(last)}.`);
}

export const unfinishedList = (rows, linked) =>
  rows.length > 0 && h("ul", { class: "unfinished", "aria-label": "Open or unsettled" }, rows.map((row) =>
    h("li", { class: "flag" }, linked ? link(depositName(row), depositAddress(row)) : depositName(row), row.machine && ` on ${row.machine}`, ` ${row.why}`)));

function closeKey(day) {
  const { role, office } = machine.session;
  if (role !== "supervisor" || office || day.day_state === "closed" || day.date > day.today) return null;
  return button(day.day_state === "open" ? "Close the day" : "Close it again", () => closeDay(day.date), { class: machine.session.printer ? "primary wide" : "primary" });
}

async function closeDay(date) {
  const { figures, unfinished } = await get(`days/${date}`);
  const content = [
    h("p", {}, h("b", {}, countedText(figures)), ` in ${plural(figures.deposits, "deposit")}. Whatever is counted or changed afterwards will show as such.`),
    factList([["Over", signed(figures.over)], ["Short", amounts(figures.short)]]),
    unfinishedList(unfinished, false),
    field("Comment", "comment", "", { maxlength: 500, autocomplete: "off" }),
  ];
  dialog(`Close the day ${date}?`, content, machine.session.printer ? "Close and print" : "Close the day", async ({ comment }) => {
    await command("closeday", { date, comment, force: unfinished.length > 0 });
    if (!machine.session.printer) return toast("The day is closed.");
    printReceipt({ day: date }).catch((error) => toast(`The day is closed. ${error.message}`));
  });
}
