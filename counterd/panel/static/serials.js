// A note's serial number and defects, wherever a note is shown.

import { command, get, machine } from "./api.js";
import { dialog, field, fill, h, onceKey, reporting, tick } from "./dom.js";
import { faceValue, words } from "./format.js";

const PAGE = 50;
const saving = new WeakMap(); // by a serial's row: records what was typed, and resolves to any warning
const UNITS = { mm2: "mm²", mm: "mm", density: "in density" };

export const currentSerial = (note) => note.corrections?.at(-1)?.serial ?? note.serial;

export const describeDefect = ({ kind, size, unit }) => `${words(kind)} ${size} ${UNITS[unit]}`;

export function serialRow(note) {
  if (!note.serial) return null;
  const typed = field(`Serial of record ${note.seq}`, null, currentSerial(note), { maxlength: 20, autocomplete: "off", spellcheck: "false" });
  const outcome = h("small", { role: "status" }, note.corrections.length > 0 && `Read as ${note.serial}.`);
  let recorded = currentSerial(note);
  const correct = async () => {
    const serial = typed.control.value;
    const reply = await command("serial", { record: note.seq, serial }).catch((error) => ({ error }));
    const warning = reply.error?.message ?? (reply.watched ? `⚠ Recorded. It is on the watch list: take it out of the pocket "${note.pocket}".` : reply.duplicate && "⚠ Recorded. The deposit holds that serial twice.");
    fill(outcome, h("span", { class: warning && "problem" }, warning || `✓ Recorded. It was read as ${note.serial}.`));
    if (!reply.error) recorded = serial;
    return warning;
  };
  typed.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), correct());
  const mayCorrect = machine.session.role !== "auditor" && !machine.session.office;
  typed.control.readOnly = !mayCorrect;
  const row = h("div", { class: "serial" },
    h("img", { src: `api/records/${note.seq}/serial`, alt: "The serial as the sensor saw it", loading: "lazy" }),
    h("div", {}, typed, outcome),
    mayCorrect && onceKey("Correct", correct, { "aria-label": `Correct record ${note.seq}` }));
  saving.set(row, () => typed.control.value !== recorded && correct());
  return row;
}

export const defectsOf = (note) => (note.defects?.length > 0 || note.unchecked?.length > 0) && [
  note.evidence?.surface && h("img", { class: "defects", src: `api/records/${note.seq}/defects`, alt: "The note, with each defect outlined" }),
  h("ul", { class: "chips", "aria-label": "Defects" }, note.defects.map((defect) =>
    h("li", { class: defect.unfit && "problem" }, describeDefect(defect), defect.unfit ? `, over ${defect.limit}` : ""))),
  note.unchecked?.length > 0 && h("p", { class: "muted" }, `Not measured: ${note.unchecked.map(words).join(", ").toLowerCase()}.`),
];

export async function correctSerials() {
  const { batch } = machine.status;
  const list = h("div", { class: "scroll serials" });
  const only = tick("Only those with a ?", null, true);
  const describe = (note) => h("p", { class: "muted" }, `${note.value ? faceValue(note.value, note.currency) : "A note"}, ${note.where}`);
  const load = async (before = 0) => {
    const notes = await get("serials", { batch, unsure: only.control.checked, before });
    const older = notes.length === PAGE && onceKey("Older", () => load(notes.at(-1).seq).then(() => older.remove()));
    const none = !before && !notes.length && h("p", {}, only.control.checked ? "No serial of this batch has a ?." : "No serial was read in this batch.");
    const top = list.scrollTop;
    fill(list, before > 0 && [...list.children], notes.map((note) => [describe(note), serialRow(note)]), older, none);
    list.scrollTop = before ? top : 0;
  };
  const saveTyped = async () => {
    for (const row of list.querySelectorAll(".serial")) {
      const warning = await saving.get(row)();
      if (!warning) continue;
      row.querySelector("input").focus();
      throw new Error(warning);
    }
  };
  only.onchange = reporting(() => saveTyped().then(() => load(), (error) => {
    only.control.checked = !only.control.checked;
    throw error;
  }));
  await load();
  dialog("Serial numbers, newest first", [only, list], "Done", saveTyped);
}
