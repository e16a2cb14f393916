// The lists that span machines: a day's deposits, the serials seen twice, and the suspects.

import { get } from "./api.js";
import { dayPicker } from "./deposits.js";
import { h, link, scrollingCard } from "./dom.js";
import { depositTable, noteList } from "./rows.js";

const PAGE = 50;
const FILTERS = { all: "All", differing: "Over or short", unfinished: "Open or unsettled" };

// An address ends with how many rows are passed over.
function pages(address, skip, more) {
  return (skip > 0 || more) && h("div", { class: "row pages" },
    skip > 0 && link("‹ Previous", `${address}/${Math.max(skip - PAGE, 0)}`, { class: "button" }),
    more && link("Next ›", `${address}/${skip + PAGE}`, { class: "button" }));
}

const partsOf = (subject) => subject.split("/");

export const ofTheTable = {
  async load(subject) {
    const [day, only = "all", skip = 0] = partsOf(subject), filter = only === "all" ? {} : { only };
    return { ...(await get("table", { day: day || "today", skip, ...filter })), only, filter, skip: Number(skip) };
  },
  way: (data) => dayPicker(data, "table"),
  draw: ({ date, deposits, more, only, filter, skip }) => scrollingCard("Deposits of the day",
    h("div", { class: "row filters" },
      Object.entries(FILTERS).map(([name, label]) => link(label, `#table/${date}/${name}`, { class: "button", "aria-current": name === only && "true" })),
      link("CSV", `api/export/deposits.csv?${new URLSearchParams({ since: date, until: date, ...filter })}`, { class: "button apart", download: true })),
    depositTable(deposits, { day: date, none: only === "all" ? "No deposit was opened on this day." : "There are none on this day." }),
    pages(`#table/${date}/${only}`, skip, more)),
};

export const ofTwins = {
  async load(subject) {
    const [day, skip = 0] = partsOf(subject);
    return { ...(await get(`twins/${day || "today"}`, { skip })), skip: Number(skip) };
  },
  way: (data) => dayPicker(data, "twice"),
  draw: ({ date, twins, more, skip }) => scrollingCard("Serials seen twice",
    twins.length === 0 ? h("p", { class: "muted empty" }, "No serial number was counted twice on this day.") : [
      h("p", { class: "muted" }, "Each of these is in the day's totals more than once. One note was counted twice, or one is a copy, or a serial was misread."),
      twins.map(({ times, notes }) => [h("h3", {}, h("code", {}, notes[0].serial), `, ${times} times`), noteList(notes, { day: date, label: notes[0].serial })]),
    ],
    pages(`#twice/${date}`, skip, more)),
};

export const ofSuspects = {
  load: async (skip) => ({ ...(await get("suspects", { skip: skip || 0 })), skip: Number(skip) }),
  way: () => h("h2", {}, "Waiting for review"),
  draw: ({ notes, more, skip }) => scrollingCard("Suspect notes, the oldest first",
    notes.length ? noteList(notes, { label: "Suspect notes" }) : h("p", { class: "muted empty" }, "No suspect notes are waiting for review."),
    pages("#suspects", skip, more)),
};
