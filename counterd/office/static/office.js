// The office's pages. The address says what is shown, and each view is drawn by the panel's own Deposits page.

import { get, machine } from "./api.js";
import { dayPicker, ofASearch, openDeposits, refresh, setUpDeposits } from "./deposits.js";
import { $, fill, h, link, reporting, show } from "./dom.js";
import { plural } from "./format.js";
import { ofMachines } from "./fleet.js";
import { ofSuspects, ofTheTable, ofTwins } from "./lists.js";
import { askToLogIn, logOutKey } from "./login.js";
import { officeDay } from "./office-day.js";

const EVERY_MS = 3000;
const ofADay = { load: (date) => get(`days/${date || "today"}`), way: dayPicker, draw: officeDay };
const VIEWS = { deposits: ofADay, day: ofADay, table: ofTheTable, twice: ofTwins, suspects: ofSuspects, machines: ofMachines, find: ofASearch };

function turnPage() {
  const [named] = location.hash.slice(1).split("/");
  const current = named === "deposits" || !Object.hasOwn(VIEWS, named) ? "day" : named;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#${current}` ? "page" : null;
  return Promise.all([openDeposits(), showStanding()]);
}

async function showStanding() {
  const { alerts, refused, suspects, simulated } = await get("standing");
  const named = [...new Set([...refused, ...alerts.map((alert) => alert.machine)])];
  const more = named.length > 3 ? ` and ${plural(named.length - 3, "other")}` : "";
  $("doubt").hidden = named.length === 0 || location.hash === "#machines";
  show($("doubt"), named, () => h("span", {}, `⚠ Something has happened to the log of ${named.slice(0, 3).join(", ")}${more}. `, link("See the alerts", "#machines")));
  fill($("waiting"), suspects > 0 && `(${suspects})`);
  fill($("machine"), simulated && "simulated notes");
}

async function follow() {
  if (!document.hidden && !document.querySelector("dialog[open]")) await Promise.allSettled([refresh(), showStanding()]);
  setTimeout(follow, EVERY_MS);
}

const session = (machine.session = await get("session"));
if (!session.name) {
  askToLogIn(document.querySelector("main"), session, "counterd user add NAME --role supervisor --state FOLDER");
} else {
  document.querySelector("header").append(logOutKey(session) || "");
  document.querySelector("nav").hidden = $("deposits").hidden = false;
  setUpDeposits(VIEWS);
  document.addEventListener("close", reporting(showStanding), true);
  window.onhashchange = reporting(turnPage);
  window.onhashchange();
  setTimeout(follow, EVERY_MS);
}
