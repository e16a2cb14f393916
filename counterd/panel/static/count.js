import { command, get, machine, simulate } from "./api.js";
import * as dialogs from "./dialogs.js";
import { $, button, fill, h, reporting, show, table } from "./dom.js";
import { amounts, faceValue, money, number, signed, words } from "./format.js";

const STATES = { idle: "● Ready", feeding: "▶ Counting", paused: "❚❚ Paused", fault: "⚠ Stopped" };
const KEYS = ["start", "stop", "mode", "deposit", "more", "close"];
let rejectsShown, rejectsLoading;

export function setUpCount() {
  const actions = {
    start: () => command("start"),
    stop: () => command("stop"),
    mode: dialogs.chooseMode,
    deposit: dialogs.describeDeposit,
    more: dialogs.offerMore,
    close: dialogs.closeBatch,
  };
  for (const key of KEYS) $(key).onclick = reporting(actions[key]);
  showCount(null);
}

export function showCount(status) {
  for (const key of KEYS) $(key).disabled = !status;
  show($("mode"), status?.setup ?? null, () => ["Mode", status && h("small", {}, describeSetup(status.setup))]);
  if (!status) return fill($("total"), "—");
  $("close").disabled = !status.open;
  $("state").className = status.state;
  fill($("state"), STATES[status.state]);
  const batch = status.batch ? `Batch ${status.batch}${status.open ? "" : ", closed"}` : "No batch yet";
  fill($("batch"), [status.recount ? `Recount of ${batch}` : batch, status.reference, status.pack.name].filter(Boolean).join(" · "));
  showTotal(status);
  show($("values"), status.values, () =>
    status.values.length > 0 &&
    table(["Value", "Notes", "Amount"], status.values.map((row) => [faceValue(row.value, row.currency), number(row.count), money(row.amount, row.currency)])));
  show($("pockets"), status.pockets, () => status.pockets.map(pocketLevel));
  const { faults, hold, in_doubt, recount, unsettled, open, credits } = status;
  show($("notice"), [faults, hold, in_doubt, recount?.before, unsettled, open, credits?.in_doubt], () => notice(status));
  if (!$("count").hidden) showRejects(status);
}

function describeSetup(setup) {
  const stop = setup.stop_notes ?? setup.stop_amount;
  return dialogs.MODES[setup.mode] + (stop ? `, stop at ${stop}` : "");
}

function showTotal(status) {
  const nothing = { [status.pack.values[0].slice(-3)]: "0" };
  const totals = Object.keys(status.totals).length ? status.totals : nothing;
  const pieces = status.pieces || (status.setup.mode === "pieces" && !status.values.length);
  const text = pieces ? `${number(status.pieces)} pieces` : amounts(totals);
  fill($("total"), text);
  $("total").classList.toggle("long", text.length > 12);
  const difference = Object.values(status.difference);
  fill($("facts"),
    h("span", {}, h("b", {}, number(status.counted)), " counted"),
    h("span", {}, h("b", {}, number(status.rejected)), " rejected"),
    status.unfit.counted > 0 && h("span", {}, `${status.unfit.counted} unfit, worth ${amounts(status.unfit.totals)}`),
    status.manual > 0 && h("span", {}, `${status.manual} keyed in`),
    Object.keys(status.adjustments).length > 0 && h("span", {}, `adjusted by ${signed(status.adjustments)}`),
    status.counted > 0 && !status.authenticated && h("span", { class: "flag" }, "Not authenticated"),
    difference.length > 0 && (difference.every((amount) => amount === "0")
      ? h("b", {}, "✓ As expected")
      : h("span", { class: "flag" }, `Difference ${signed(status.difference)}`)));
}

const pocketLevel = ({ name, pieces, capacity }) =>
  h("div", { class: "pocket" }, name,
    capacity ? h("progress", { value: pieces, max: capacity, "aria-label": `${name} level` }) : h("span"),
    h("span", { class: "number" }, capacity ? `${pieces} / ${capacity}` : number(pieces)));

const banner = (kind, title, text, ...keys) => h("div", { class: `banner ${kind}` }, h("p", {}, h("b", {}, `${title}. `), text), keys);

// Only the most urgent one is shown.
function notice(status) {
  const supervisor = machine.session.role === "supervisor";
  const [fault, ...others] = status.faults;
  if (fault) {
    const text = [fault.advice, fault.detail && `(${fault.detail})`, ...others.map((other) => other.advice)].filter(Boolean).join(" ");
    return banner("bad", `⚠ ${words(fault.name)}`, text, button("Done, clear it", () => command("clear")));
  }
  if (status.open && status.in_doubt.length) {
    return banner("bad", "Recount due", `The count of ${status.in_doubt.join(" and ")} is in doubt.`, button("Recount", () => dialogs.beginRecount()));
  }
  if (status.hold) {
    const emptied = () => (machine.session.demo ? simulate("empty") : command("empty"));
    return banner("", "Paused", status.hold.advice, status.hold.name !== "host_busy" && button("Emptied", emptied));
  }
  if (status.recount) {
    const text = `These notes came to ${amounts(status.recount.before)} before. Feed them all, and any that are rejected, then finish.`;
    return banner("", "Recounting", text, button("Finish recount", () => command("recounted")));
  }
  if (Object.keys(status.unsettled).length) {
    return banner("", "The recount differs", `By ${signed(status.unsettled)}. A supervisor settles this.`, supervisor && button("Settle", dialogs.settle));
  }
  const doubtful = Object.values(status.credits?.in_doubt ?? {});
  return doubtful.length > 0 &&
    banner("", "Credits in doubt", `The host may have missed ${doubtful.length}.`, supervisor && button("Reconcile", dialogs.reconcile));
}

async function showRejects(status) {
  const key = JSON.stringify([status.batch, status.rejected, status.pockets.map((pocket) => pocket.kind === "reject" && pocket.pieces)]);
  if (key === rejectsShown || rejectsLoading) return;
  rejectsLoading = true;
  try {
    const notes = await get("rejects");
    const items = new Map([...$("rejects").children].map((item) => [item.dataset.seq, item]));
    fill($("rejects"), notes.length ? notes.map((note) => items.get(String(note.seq)) ?? rejectItem(note)) : h("li", { class: "muted" }, "No rejected notes."));
    rejectsShown = key;
  } catch {
    // The next status tries again.
  }
  rejectsLoading = false;
}

const rejectItem = (note) =>
  h("li", { "data-seq": note.seq, class: note.suspicious && "suspicious" },
    note.evidence?.planes && h("img", { src: `api/records/${note.seq}/thumbnail`, alt: "", loading: "lazy" }),
    h("p", {}, h("b", {}, `${note.suspicious ? "⚠ " : ""}${words(note.reason)}`), note.serial && ` ${note.serial}`,
      h("br"), note.advice,
      h("br"), h("span", { class: "muted" }, `${words(note.pocket)} no. ${note.place} from the bottom`)));
