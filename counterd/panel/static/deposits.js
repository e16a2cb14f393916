// The Deposits page. Its address says what it shows: #deposits, #day/DATE, #find/TEXT, #deposit/BATCH or #note/SEQ.

import { get, machine } from "./api.js";
import { dayView } from "./day.js";
import { depositView } from "./deposit.js";
import { $, fill, h, keepingScroll, link, scrollingCard } from "./dom.js";
import { daysAfter } from "./format.js";
import { noteDetail } from "./note.js";
import { depositAddress, depositName, depositTable, noteList } from "./rows.js";

const REFRESH_MS = 2000;
const back = (label, address) => link(`‹ ${label}`, address, { class: "button back" });
const toToday = () => back("Today", "#deposits");
const ofADay = { load: (date) => get(`days/${encodeURIComponent(date) || "today"}`), way: dayPicker, draw: dayView };

export const ofASearch = { load: (text) => get("deposits", { text }), way: toToday, draw: foundView };

// For each: what it asks for, the keys that lead away from it, and what it shows.
const VIEWS = {
  deposits: ofADay,
  day: ofADay,
  find: ofASearch,
  deposit: { load: (batch) => get(`deposits/${Number(batch) || 0}`), way: ({ opened }) => back(opened.slice(0, 10), `#day/${opened.slice(0, 10)}`), draw: depositView },
  note: {
    load: (seq) => get(`records/${Number(seq) || 0}`),
    way: ({ row }) => (row.batch ? back(depositName(row), depositAddress(row)) : toToday()),
    draw: (note) => h("div", { class: "card scroll detail", tabindex: 0, role: "group", "aria-label": "The note" }, noteDetail(note, afterFinding)),
  },
};
export const DEPOSIT_VIEWS = Object.keys(VIEWS);

const scrolled = new Map(); // by day or address, so that going back finds the same row
const firstList = () => $("deposits-view").querySelector(".scroll");
let views, shown = {}, asked = 0, lastStatus, timer;

// An office has views of its own, which span its machines.
export function setUpDeposits(own = VIEWS) {
  views = own;
  const text = $("find").elements.text;
  text.placeholder = machine.session.role === "operator" ? "Reference or batch" : "Reference, batch or serial";
  $("find").onsubmit = (event) => {
    event.preventDefault();
    const address = text.value.trim() ? `#find/${encodeURIComponent(text.value.trim())}` : "#deposits";
    if (location.hash === address) refresh();
    location.hash = address;
  };
  // Every dialog of this page changes what it shows.
  document.addEventListener("close", refresh, true);
}

function addressed() {
  const [name, ...rest] = location.hash.slice(1).split("/");
  if (!Object.hasOwn(views, name)) return [views.deposits, ""];
  try {
    return [views[name], decodeURIComponent(rest.join("/"))];
  } catch {
    return [views[name], rest.join("/")];
  }
}

export function openDeposits() {
  if (shown.address) scrolled.set(shown.place, firstList()?.scrollTop);
  shown = {};
  const [view, subject] = addressed();
  $("find").elements.text.value = view === views.find ? subject : "";
  // What is still on show belongs to the last address.
  $("deposits-view").inert = true;
  return refresh();
}

export async function refresh() {
  if ($("deposits").hidden) return;
  const [view, subject] = addressed(), mine = ++asked;
  let data, problem;
  try {
    data = await view.load(subject);
  } catch (error) {
    problem = error.message;
  }
  const now = { address: location.hash, place: view === ofADay ? data?.date : location.hash, content: JSON.stringify([data, problem, Boolean(machine.status)]) };
  const again = now.address === shown.address;
  if (mine !== asked || (again && now.content === shown.content)) return;
  shown = now;
  const draw = () => fill($("deposits-view"), problem ? h("p", { class: "card problem", role: "alert" }, problem) : view.draw(data));
  if (again) return keepingScroll($("deposits-view"), draw);
  draw();
  $("deposits-view").inert = false;
  scrollTo(0, 0);
  firstList()?.scrollTo(0, scrolled.get(now.place) ?? 0);
  showWay(problem ? toToday() : view.way(data));
}

// The day's keys stay while only the day changes, so that they keep the focus.
function showWay(keys) {
  const old = [...$("deposits-way").children];
  if (!Array.isArray(keys) || old.length !== keys.length) return fill($("deposits-way"), keys);
  keys.forEach((key, place) => {
    if (key.href) old[place].href = key.href;
    else if (old[place].value !== key.value) old[place].value = key.value;
    if (key.dataset.view) old[place].dataset.view = key.dataset.view;
  });
}

// The page follows the machine, but for a note, on which someone may be typing.
export function followDeposits(status) {
  const now = JSON.stringify(status && [status.batch, status.deposit_state, status.reference, status.expected, status.totals, status.counted, status.rejected, status.waiting]);
  if (now === lastStatus) return;
  const first = lastStatus === undefined || lastStatus === "null";
  lastStatus = now;
  timer ??= setTimeout(async () => {
    timer = null;
    if (!location.hash.startsWith("#note/")) await refresh();
  }, first ? 0 : REFRESH_MS);
}

export function dayPicker({ date }, view = "day") {
  const go = ({ target }) => target.value >= "1970" && (location.hash = `#${target.dataset.view}/${target.value}`);
  return [
    link("‹", `#${view}/${daysAfter(date, -1)}`, { class: "button step", "aria-label": "The day before" }),
    h("input", { type: "date", value: date, max: "9998-12-31", "aria-label": "Day", "data-view": view, onchange: go }),
    link("›", `#${view}/${daysAfter(date, 1)}`, { class: "button step", "aria-label": "The day after" }),
  ];
}

// In an office the queue is on another page. The pause leaves time to read what was done.
async function afterFinding() {
  await refresh();
  const address = location.hash;
  if (machine.session.office) setTimeout(() => location.hash === address && location.assign("../../#suspects"), 1500);
}

function foundView({ deposits, notes, more }) {
  const none = machine.session.role === "operator" ? "None of your deposits has that reference or number." : "No deposit has that reference or number, and no note has that serial. In a serial, ? stands for one character and * for any number.";
  return scrollingCard("What was found",
    (deposits.length > 0 || notes.length === 0) && depositTable(deposits, { none }),
    notes.length > 0 && [h("h3", {}, "Notes with that serial"), noteList(notes, { label: "Notes found" })],
    more && h("p", { class: "muted" }, "There are more. Type more of it to narrow the search."));
}
