// The machines: their health and packs, the alerts about their logs, and what is published to them.

import { get, machine, request } from "./api.js";
import { button, choice, dialog, field, h, link, scrollingCard, toast } from "./dom.js";
import { number, plural, when } from "./format.js";
import { machineAddress } from "./office-day.js";

const STATES = {
  counting: ["open", "Counting"], ready: ["well", "Ready"], fault: ["bad", "Stopped"], off: ["closed", "Switched off"], behind: ["", "Catching up"],
  silent: ["", "Not heard"], imported: ["closed", "Imported"], new: ["closed", "Not yet heard"], refused: ["bad", "Refused"], kept: ["closed", "Kept"],
};
const OUTCOMES = { seen: "Seen", accepted: "Let go on", followed: "Let go on" };
const KINDS = { pack: "Pack", watch_list: "Watch list" };
const isSupervisor = () => machine.session.role === "supervisor";

export const ofMachines = { load: () => get("machines"), way: () => h("h2", {}, "Machines"), draw };

function draw({ machines, alerts, published, shipped_packs, today }) {
  // A refused log's alert stays at hand after it has been seen, as the way to go on with that log.
  const refused = new Set(machines.filter((each) => each.state === "refused").map((each) => each.machine));
  const standing = alerts.filter((alert) => !alert.outcome || (alert.may_be_accepted && refused.has(alert.machine)));
  const answered = alerts.filter((alert) => !standing.includes(alert));
  return h("div", { class: "columns with-side" },
    scrollingCard("Machines",
      standing.map((alert) => alertBanner(alert, today)),
      machines.length ? machineTable(machines, today) : h("p", { class: "muted empty" }, "There are no machines yet. Add one with ", h("code", {}, "counterd office enrol"), ", or bring in a backup with ", h("code", {}, "counterd office import"), "."),
      answered.length > 0 && [h("h3", {}, "Answered alerts"), h("ul", { class: "history" }, answered.map((alert) =>
        h("li", {}, h("small", {}, when(alert.time, today)), h("span", {}, `${alert.machine}: ${alert.text}.`, h("small", {}, `${OUTCOMES[alert.outcome]} by ${alert.by}: ${alert.comment}`)))))]),
    h("div", { class: "card side" },
      h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Published" },
        h("h2", {}, "Published"),
        published.length ? published.map((order) => publication(order, today)) : h("p", { class: "muted" }, "Nothing yet. Each machine takes a pack or a watch list between deposits, if it fits.")),
      isSupervisor() && h("div", { class: "side-keys" }, button("Pack…", () => publishPack(shipped_packs)), button("Watch list…", publishList))));
}

function machineTable(machines, today) {
  const line = (each) => h("tr", {},
    h("td", {}, each.records > 0 ? link(each.machine, machineAddress(each.machine)) : h("b", {}, each.machine),
      h("small", {}, [each.sensor, each.version && `counterd ${each.version}`].filter(Boolean).join(" · ")),
      each.problems.map((problem) => h("small", {}, h("span", { class: "flag" }, problem)))),
    h("td", { class: "number", "data-title": "Pack" }, each.pack?.name ?? "—", h("small", {}, each.pack?.sha256.slice(0, 6))),
    h("td", { class: "number", "data-title": "Last heard" }, each.heard ? when(each.heard, today) : "—", h("small", {}, plural(each.records, "record"))),
    h("td", {}, h("span", { class: `badge ${STATES[each.state][0]}` }, STATES[each.state][1])));
  const heading = (title, place) => h("th", { scope: "col", class: place % 3 ? "number" : null }, title);
  return h("table", { class: "deposits" },
    h("thead", {}, h("tr", {}, ["Machine", "Pack", "Last heard", "State"].map(heading))),
    h("tbody", {}, machines.map(line)));
}

const alertBanner = (alert, today) =>
  h("div", { class: "banner bad alert" },
    h("p", {}, h("b", {}, `⚠ ${alert.machine}, ${when(alert.time, today)}: `), `${alert.text}.`, alert.may_be_accepted && " Its newer deposits are missing from the totals until a supervisor presses Go on."),
    isSupervisor() && [!alert.outcome && button("Seen…", () => answer(alert, "seen")), alert.may_be_accepted && button("Go on…", () => answer(alert, "accepted"))]);

function answer({ id, machine: name }, outcome) {
  const [title, text, label] = outcome === "accepted"
    ? [`Go on with the log of ${name}?`, "Do this only when you know why it changed. A deposit that the machine has lost altogether stays in the office's totals. One of which it has lost a part counts as the machine now has it, and a new alert will name it.", "Go on"]
    : [`The alert about ${name}`, "The alert moves to the answered ones. A log that is refused stays refused.", "Mark as seen"];
  const comment = field("What happened", "comment", "", { required: true, maxlength: 500, autocomplete: "off" });
  dialog(title, [h("p", {}, text), comment], label, (given) => request("POST", `alerts/${id}`, { outcome, comment: given.comment }));
}

function publication({ what, title, by, time, taken, declined, waiting }, today) {
  const few = (names) => (names.length > 3 ? `${number(names.length)} machines` : names.join(", "));
  const causes = Map.groupBy(Object.keys(declined), (name) => declined[name]);
  return h("div", { class: "publication" },
    h("b", {}, `${KINDS[what]}: ${title}`), h("small", { class: "muted" }, `${when(time, today)} by ${by}`),
    taken.length > 0 && h("small", { class: "agrees" }, `✓ Taken by ${few(taken)}`),
    waiting.length > 0 && h("small", {}, `Waiting for ${few(waiting)}`),
    [...causes].map(([cause, names]) => h("small", { class: "flag" }, `Declined by ${few(names)}: ${cause}`)));
}

const published = ({ title }) => toast(`Published: ${title}.`);
const upload = (what, file) => request("POST", `publish/file?${new URLSearchParams({ what, name: file.name.slice(-64) })}`, file);

function publishPack(shipped) {
  const which = choice("Pack", "pack", [["", "A pack's file"], ...shipped.map((name) => [name, name])]);
  const file = field("File", "file", null, { type: "file", required: true });
  which.onchange = () => (file.hidden = file.control.disabled = which.control.value !== "");
  const content = [h("p", {}, "Every machine that it fits will count with this pack, from its next deposit on."), which, file];
  dialog("Publish a pack", content, "Publish", async (given) => published(await (given.pack ? request("POST", `publish/shipped/${given.pack}`) : upload("pack", given.file))));
}

function publishList() {
  const file = field("A CSV file of serial numbers", "file", null, { type: "file", required: true });
  const withdraw = button("Withdraw the office's list", async () => {
    await request("DELETE", "publish/watch_list");
    toast("The office's watch list is withdrawn.");
    box.close();
  });
  const content = [h("p", {}, "It takes the place of the office's last list. A machine's own list stays in force beside it."), file, h("div", {}, withdraw)];
  const box = dialog("Publish a watch list", content, "Publish", async (given) => published(await upload("watch_list", given.file)));
}
