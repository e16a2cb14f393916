import { command, get, machine, request, simulate } from "./api.js";
import { $, dialog, fill, filledIn, h, reporting, show, table } from "./dom.js";
import { words } from "./format.js";

const lessonName = () => $("capture").elements.name.value;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
let poll;

export function setUpTeach() {
  $("calibrate").onclick = calibrate;
  $("capture").onsubmit = reporting(capture);
  $("capture").elements.name.onchange = reporting(openTeach);
  $("stop-capture").onclick = reporting(() => command("stop"));
  $("teach-now").onclick = reporting(() => request("POST", `teaching/${lessonName()}`).then(openTeach));
  $("use-pack").onclick = reporting(async () => {
    await command("pack", { name: lessonName() });
    location.hash = "count";
  });
}

function calibrate() {
  const card = () => dialog("Calibrate: step 2 of 2", h("p", {}, "Lay the white card over the sensor."), "The card is in", async () => {
    const { kept, findings } = await command("calibrate", { step: "card" });
    fill($("calibration"), h("b", {}, kept ? "✓ Calibration saved. Take the card out. " : "⚠ Not saved. "), findings.map((finding) => `${words(finding)}. `));
  });
  dialog("Calibrate: step 1 of 2", h("p", {}, "Clear the paper path and close the cover."), "The path is clear", async () => {
    await command("calibrate", { step: "empty" });
    setTimeout(card);
  });
}

async function capture(event) {
  event.preventDefault();
  const given = filledIn($("capture"));
  if (machine.session.demo) {
    if (given.currency.toUpperCase() !== "XTS" || given.counterfeit) throw new Error("The simulator loads only genuine XTS notes here: 1, 2, 5, 10, 20, 50 or 100.");
    await simulate("unload");
    await simulate(`bundle ${given.value} ${given.face} 25`);
  }
  await command("capture", { ...given, counterfeit: Boolean(given.counterfeit) });
}

export function showTeach(status) {
  if (!status || $("teach").hidden) return;
  const { capture: run, faults } = status;
  show($("captured"), [run, faults], () => {
    reporting(openTeach)();
    if (faults.length) return h("span", { class: "problem" }, `${faults[0].advice} Then clear the fault under Count.`);
    if (!run || run.running) return run && "Capturing…";
    return run.error ?? `Saved ${run.saved} notes.${run.misfed ? ` ${run.misfed} were misfed; feed those again.` : ""} Take them out of the reject pocket.`;
  });
}

export async function openTeach() {
  clearTimeout(poll);
  if (!$("capture").elements.name.checkValidity()) return;
  const [lesson, { packs }] = await Promise.all([get(`teaching/${lessonName()}`), get("packs")]);
  fill($("classes"), Object.entries(lesson.captured).map(([name, count]) => h("li", {}, `${name}: `, h("b", {}, count))));
  $("teach-now").disabled = lesson.running || !Object.keys(lesson.captured).length;
  $("use-pack").disabled = lesson.running || !packs.includes(lessonName());
  show($("teaching"), lesson, () => [
    lesson.running && h("p", {}, lesson.progress ?? "Starting…"),
    lesson.error && h("p", { class: "problem" }, words(lesson.error)),
    lesson.scorecard && scorecard(lesson.scorecard),
  ]);
  clearTimeout(poll);
  if (lesson.running) poll = setTimeout(reporting(openTeach), 1000);
}

const scorecard = (card) => [
  h("h3", {}, `Scorecard, on ${card.data} notes that it did not learn from`),
  table(["Outcome", "Notes", "95% bounds"], Object.entries(card.rates).map(([name, rate]) => [words(name), `${rate.count} of ${rate.of}`, rate.bounds.map(percent).join(" to ")])),
  card.untrained.length > 0 && h("p", { class: "flag" }, `Untrained, and so rejected: ${card.untrained.join(", ")}`),
  card.untested.length > 0 && h("p", {}, `Untested: ${card.untested.join(", ")}`),
  [...card.mistakes, ...card.wrong_labels].map((line) => h("p", { class: "problem" }, line.split("/").at(-1))),
];
