// One day across all machines.

import { machine, request } from "./api.js";
import { unfinishedList } from "./day.js";
import { button, dialog, field, h, link, scrollingCard, toast } from "./dom.js";
import { hasAny, number, plural, signed, when } from "./format.js";
import { reportKey } from "./receipt.js";
import { countedText, dayFigures, factList } from "./rows.js";

const STATES = { open: ["open", "Not closed"], closed: ["closed", "✓ Closed"], changed: ["", "Changed"], closing: ["open", "Closing…"], idle: ["closed", "Idle"], kept: ["", "Kept"] };

export const machineAddress = (name, rest = "") => `machines/${encodeURIComponent(name)}/${rest}`;

export function officeDay(day) {
  const doubtful = day.machines.filter((row) => row.warnings.length > 0).length;
  const csv = `api/export/deposits.csv?since=${day.date}&until=${day.date}`;
  return h("div", { class: "columns with-side" },
    scrollingCard("Each machine's day", machineTable(day)),
    h("div", { class: "card side first" },
      h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "The day's sum" },
        dayFigures(day.figures, `Counted ${day.date === day.today ? "today" : `on ${day.date}`}`),
        doubtful > 0 && h("p", { class: "flag" }, `This may not be all: see the ${doubtful === 1 ? "machine that is" : `${doubtful} machines that are`} marked.`),
        unfinishedList(day.unfinished, true),
        day.unlisted > 0 && h("p", { class: "muted" }, `${number(day.unlisted)} more are open or unsettled.`)),
      h("div", { class: "side-keys" }, closeKey(day), reportKey(`day/${day.date}`), link("CSV", csv, { class: "button", download: true }))));
}

function machineTable({ machines, date }) {
  if (machines.length === 0) return h("p", { class: "muted empty" }, "Nothing was counted on this day. To add a machine, see ", link("Machines", "#machines"), ".");
  const off = (totals) => (hasAny(totals) ? h("b", { class: "differs" }, signed(totals)) : h("span", { class: "muted" }, "0"));
  const amount = (title, content) => h("td", { class: "number", "data-title": title }, content);
  const line = ({ machine: name, figures, day_state, closed, warnings }) => h("tr", {},
    h("td", {}, link(name, machineAddress(name, `#day/${date}`)),
      h("small", {}, plural(figures.deposits, "deposit"), closed && ` · closed at ${when(closed.time, date)}`),
      warnings.map((warning) => h("small", {}, h("span", { class: "flag" }, warning)))),
    amount("Counted", countedText(figures)), amount("Over", off(figures.over)), amount("Short", off(figures.short)),
    h("td", {}, h("span", { class: `badge ${STATES[day_state][0]}` }, STATES[day_state][1])));
  const heading = (title, place) => h("th", { scope: "col", class: place % 4 ? "number" : null }, title);
  return h("table", { class: "deposits" },
    h("thead", {}, h("tr", {}, ["Machine", "Counted", "Over", "Short", "Day"].map(heading))),
    h("tbody", {}, machines.map(line)));
}

function closeKey(day) {
  const due = day.machines.filter((row) => row.may_be_closed);
  return machine.session.role === "supervisor" && due.length > 0 && button("Close the day", () => closeDay(day, due), { class: "primary wide" });
}

function closeDay({ date, figures, unfinished }, due) {
  const content = [
    h("p", {}, h("b", {}, countedText(figures)), ` in ${plural(figures.deposits, "deposit")}. ${plural(due.length, "machine")} will close the day, each when its feed next rests.`),
    factList([["Over", signed(figures.over)], ["Short", signed(figures.short)]]),
    unfinishedList(unfinished.slice(0, 5), false),
    unfinished.length > 5 && h("p", { class: "flag" }, "More are open or unsettled."),
    field("Comment", "comment", "", { maxlength: 500, autocomplete: "off" }),
  ];
  dialog(`Close the day ${date}?`, content, "Close the day", async ({ comment }) => {
    const { asked } = await request("POST", `days/${date}/close`, { comment: comment ?? "" });
    toast(`Asked ${plural(asked.length, "machine")} to close the day.`);
  });
}
