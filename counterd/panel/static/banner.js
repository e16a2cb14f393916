// The machine's advice, with a key for each command that it offers.

import { command, machine, simulate } from "./api.js";
import { describeDeposit, reconcile, settle } from "./dialogs.js";
import { button, h } from "./dom.js";

const FOR_A_SUPERVISOR = { settle, reconcile };

export function banner(advice) {
  if (advice.level === "routine") return null;
  const alarm = advice.level === "alarm";
  return h("div", { class: alarm ? "banner bad" : "banner" },
    h("p", {}, h("b", {}, `${alarm ? "⚠ " : ""}${advice.title}${advice.title.endsWith("?") ? "" : "."} `), advice.text),
    h("div", { class: "answers" }, actionKeys(advice)));
}

export function actionKeys(advice) {
  const routine = advice.level === "routine";
  const byHand = machine.session.demo && !routine ? simulatedHands(advice) : null;
  // Start has its own key, and in routine work the More key says that the pockets are empty.
  const offered = advice.actions.filter((action) => !((byHand || routine) && action.command === "empty") && action.label !== "Start");
  return [byHand && handKey(byHand), offered.map(key)];
}

function key(action) {
  const open = FOR_A_SUPERVISOR[action.command];
  if (open) return machine.session.role === "supervisor" && button(action.label, () => open(action.arguments));
  if (action.command === "open" && !action.arguments.reference) return button(action.label, () => describeDeposit());
  return button(action.label, () => command(action.command, action.arguments));
}

// The machine cannot see a note being lifted, so the banner stays. A second press would take a counted note.
function handKey({ label, line, once }) {
  const element = button(label, () => {
    element.disabled = Boolean(once);
    return simulate(line());
  });
  return element;
}

// In the demo, a key does what the advice asks of a pair of hands.
function simulatedHands({ step, places, sheets }) {
  if (step === "lift") return { label: sheets === 1 ? "Lift it off" : "Lift them off", line: () => `lift ${sheets ?? "all"}`, once: true };
  if (step === "put_back" && sheets === null) return { label: "Put them back", line: () => "refeed rejects" };
  if (step === "put_back") return sheets > 0 && { label: sheets === 1 ? "Put it back" : "Put them back", line: () => `put back ${sheets}`, once: true };
  if (step === "clear_fault" && machine.status.cards && places.includes("the hopper")) return { label: "Put them back", line: () => "refeed jammed" };
  if (step === "set_aside") return { label: "Keep them aside", line: () => "aside" };
  if (step === "take_out") return { label: "Take them out", line: () => `empty ${places.join(" ")}` };
  if (step === "load_recount") return { label: "Put them in", line: () => (machine.status.recount.scope === "batch" ? "refeed all" : "refeed stackers") };
  if (step === "feed_rejects") return { label: "Put them in", line: () => "refeed rejects" };
  return step !== "clear_fault" && places.includes("those kept aside") ? { label: "Put them in", line: () => "refeed aside" } : null;
}
