import { command } from "./api.js";
import { actionKeys, banner } from "./banner.js";
import { closeBatch, followClosing } from "./closing.js";
import * as dialogs from "./dialogs.js";
import { $, button, fill, h, link, reporting, show, table } from "./dom.js";
import { showExpected } from "./expected.js";
import { amounts, differing, faceValue, hasAny, money, number, plural, signed } from "./format.js";
import { chooseMode, describeSetup } from "./mode.js";
import { showPockets } from "./pockets.js";

const STATES = { idle: "● Ready", feeding: "▶ Counting", paused: "❚❚ Paused", fault: "⚠ Stopped" };
const KEYS = ["start", "stop", "mode", "deposit", "more", "close"];

export function setUpCount() {
  const actions = {
    start: () => command("start"),
    stop: () => command("stop"),
    mode: chooseMode,
    deposit: () => dialogs.describeDeposit(),
    more: dialogs.offerMore,
    close: closeBatch,
  };
  for (const key of KEYS) $(key).onclick = reporting(actions[key]);
  $("totals").append(h("p", { id: "to-come" }));
  showCount(null);
}

export function showCount(status) {
  for (const key of KEYS) $(key).disabled = !status;
  show($("mode"), status?.setup ?? null, () => ["Mode", status && h("small", {}, describeSetup(status.setup))]);
  followClosing(status);
  if (!status) return fill($("total"), "—");
  $("close").disabled = !status.open;
  $("state").className = status.state;
  fill($("state"), status.state !== "feeding" && status.deposit_state === "recount_due" ? "⚠ Recount due" : STATES[status.state]);
  const hint = status.advice.level === "routine" && status.state !== "feeding" && status.advice;
  show($("hint"), hint, () => hint && [hint.text, actionKeys(hint)]);
  showBatch(status);
  showTotal(status);
  show($("values"), status.values, () =>
    status.values.length > 0 &&
    table(["Value", "Notes", "Amount"], status.values.map((row) => [faceValue(row.value, row.currency), number(row.count), money(row.amount, row.currency)])));
  show($("to-come"), status.expecting, () => toCome(status.expecting));
  show($("notice"), status.advice, () => banner(status.advice));
  showPockets(status);
}

function showBatch({ batch, open, reference, recount, second_pass, cards, pack }) {
  const doing = recount ? "Recount of " : second_pass ? "Second pass of " : cards?.rejects_only && open && "Rejects of ";
  const name = [`Batch ${batch}${open ? "" : ", closed"}`, reference].filter(Boolean).join(" · ");
  show($("batch"), [doing, name, pack.name], () => [doing, batch ? link(name, `#deposit/${batch}`) : "No batch yet", ` · ${pack.name}`]);
}

const toCome = ({ deposits, next }) =>
  deposits > 0 && button([h("b", {}, `${number(deposits)} to come`), ` · next ${next[0].reference}, ${amounts(next[0].expected)}`], showExpected);

function showTotal(status) {
  const nothing = status.faults.some((fault) => fault.name === "no_pack") ? {} : { [status.pack.values[0].slice(-3)]: "0" };
  const totals = Object.keys(status.totals).length ? status.totals : nothing;
  const pieces = status.pieces || (status.setup.mode === "pieces" && !status.values.length);
  const text = pieces ? plural(status.pieces, "piece") : amounts(totals);
  fill($("total"), text);
  $("total").style.setProperty("--letters", Math.min(Math.max(text.length, 9), 22));
  const expecting = Object.keys(status.difference).length > 0;
  const facts = [
    h("span", {}, h("b", {}, number(status.counted)), " counted"),
    h("span", {}, h("b", {}, number(status.rejected)), status.rejected === 1 ? " rejection" : " rejections"),
    status.unfit.counted > 0 && h("span", {}, `${number(status.unfit.counted)} unfit, worth ${amounts(status.unfit.totals)}`),
    status.manual > 0 && h("span", {}, `${number(status.manual)} keyed in`),
    Object.keys(status.adjustments).length > 0 && h("span", {}, `adjusted by ${signed(status.adjustments)}`),
    status.cards?.deposits > 1 && link(`${number(status.cards.deposits)} deposits in this stack`, "#deposits"),
    unsettled(status),
    status.counted > 0 && !status.authenticated && h("span", { class: "flag" }, "Not authenticated", status.pack.unchecked_because && `: ${status.pack.unchecked_because.split(". ")[0]}`),
    expecting && (hasAny(status.difference)
      ? [h("span", {}, `${amounts(status.expected)} expected`), h("span", { class: status.state !== "feeding" && "flag" }, `Difference ${signed(status.difference)}`)]
      : h("b", { class: "agrees" }, "✓ As expected")),
  ].flat().filter(Boolean);
  show($("facts"), facts.map((fact) => fact.outerHTML), () => facts);
}

// Each batch's difference is its own: they are never added up.
function unsettled({ waiting, batch }) {
  const own = waiting.find((each) => each.batch === batch), earlier = waiting.filter((each) => each !== own);
  const describe = (each) => differing(each.unsettled) || "for a supervisor";
  return [
    own && h("span", { class: "flag" }, `Unsettled ${describe(own)}`),
    earlier.length > 0 && h("span", { class: "flag" }, `Batch ${earlier.at(-1).batch} unsettled ${describe(earlier.at(-1))}${earlier.length > 1 ? `, and ${earlier.length - 1} more` : ""}`),
  ];
}
