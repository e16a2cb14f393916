// A note's serial number and defects, wherever a note is shown.

import { command, get, machine } from "./api.js";
import { button, dialog, field, fill, h, tick, toast } from "./dom.js";
import { faceValue, words } from "./format.js";

const UNITS = { mm2: "mm²", mm: "mm", density: "in density" };

export const currentSerial = (note) => note.corrections?.at(-1)?.serial ?? note.serial;

export const describeDefect = ({ kind, size, unit }) => `${words(kind)} ${size} ${UNITS[unit]}`;

export function serialRow(note) {
  if (!note.serial) return null;
  const typed = field(`Serial of record ${note.seq}`, null, currentSerial(note), { maxlength: 20, autocomplete: "off", spellcheck: "false" });
  const outcome = h("small", { role: "status" }, note.corrections.length > 0 && `Read as ${note.serial}.`);
  const correct = async () => {
    const reply = await command("serial", { record: note.seq, serial: typed.control.value }).catch((error) => ({ error }));
    const warning = reply.error?.message ?? (reply.watched ? `⚠ Recorded. It is on the watch list: take it out of the pocket "${note.pocket}".` : reply.duplicate && "⚠ Recorded. The deposit holds that serial twice.");
    fill(outcome, h("span", { class: warning && "problem" }, warning || `✓ Recorded. It was read as ${note.serial}.`));
  };
  typed.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), correct());
  const mayCorrect = machine.session.role !== "auditor";
  typed.control.readOnly = !mayCorrect;
  return h("div", { class: "serial" },
    h("img", { src: `api/records/${note.seq}/serial`, alt: "The serial as the sensor saw it", loading: "lazy" }),
    h("div", {}, typed, outcome),
    mayCorrect && button("Correct", correct, { "aria-label": `Correct record ${note.seq}` }));
}

export const defectsOf = (note) => (note.defects?.length > 0 || note.unchecked?.length > 0) && [
  note.evidence?.surface && h("img", { class: "defects", src: `api/records/${note.seq}/defects`, alt: "The note, with each defect outlined" }),
  h("ul", { class: "chips", "aria-label": "Defects" }, note.defects.map((defect) =>
    h("li", { class: defect.unfit && "problem" }, describeDefect(defect), defect.unfit ? `, over ${defect.limit}` : ""))),
  note.unchecked?.length > 0 && h("p", { class: "muted" }, `Not measured: ${note.unchecked.map(words).join(", ").toLowerCase()}.`),
];

export async function correctSerials() {
  const list = h("div", { class: "scroll serials" });
  const only = tick("Only those with a ?", null, true);
  const load = async () => {
    const notes = await get("serials", { batch: machine.status.batch, unsure: only.control.checked });
    fill(list, notes.length ? notes.map((note) => [
      h("p", { class: "muted" }, `${note.value ? faceValue(note.value, note.currency) : "A note"}, ${note.voided_by ? `voided by the recount of record ${note.voided_by}` : note.where}`),
      serialRow(note),
    ]) : h("p", {}, "There are none in this batch."));
  };
  only.onchange = () => load().catch((error) => toast(error.message));
  await load();
  dialog("Serial numbers, newest first", [only, list]).querySelector("form").onsubmit = (event) => event.preventDefault();
}
