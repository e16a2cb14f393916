import { command, get, machine, request, simulate } from "./api.js";
import { $, button, dialog, fill, filledIn, h, reporting, show, table, toast } from "./dom.js";
import { words } from "./format.js";
import { groupCard, isUnnamed, nameFields, notes } from "./groups.js";

const KEPT_NAME = "lesson";
const DEMO_PILE = "pile 90 5 20 50";
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const lessonName = () => $("lesson-name").value;
let poll, lesson, pressed = false, capturing = false, asked = 0;

export function setUpTeach() {
  $("calibrate").onclick = calibrate;
  fill($("labelled-fields"), nameFields());
  $("lesson-name").value = localStorage.getItem(KEPT_NAME) ?? "";
  $("lesson-name").oninput = reporting(openTeach);
  $("lesson-name").onchange = () => $("lesson-name").reportValidity();
  $("load-pile").hidden = !machine.session.demo;
  $("load-pile").onclick = once(async () => {
    await loadAlone(DEMO_PILE);
    toast("In the hopper. Press Feed the pile.");
  });
  $("feed-pile").onclick = once(() => capture({}));
  $("labelled").onsubmit = once(captureLabelled);
  $("stop-capture").onclick = reporting(() => command("stop"));
  $("delete-lesson").onclick = askToDelete;
  $("teach-now").onclick = once(() => request("POST", `teaching/${lessonName()}`, { extend: $("extend").value || null }));
  $("use-pack").onclick = once(() => usePack(lesson.pack));
}

// A second tap does nothing until the page shows what the first did.
const once = (action) => reporting(async (event) => {
  event.preventDefault();
  if (pressed) return;
  pressed = true;
  enableKeys();
  try {
    await action();
    machine.status = await get("status");
    await openTeach();
  } finally {
    pressed = false;
    enableKeys();
  }
});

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

async function loadAlone(line) {
  for (const each of ["unload", "discard", line]) await simulate(each);
}

const capture = (label) => command("capture", { name: lessonName(), ...label });

async function captureLabelled() {
  const given = filledIn($("labelled"));
  if (machine.session.demo) {
    const refusal = new Error("The simulator loads only genuine XTS notes here: 1, 2, 5, 10, 20, 50, 100 or 200.");
    if (given.currency.toUpperCase() !== "XTS" || given.counterfeit) throw refusal;
    await loadAlone(`bundle ${given.value} ${given.face} 25`).catch(() => Promise.reject(refusal));
  }
  await capture({ ...given, counterfeit: Boolean(given.counterfeit) });
}

function askToDelete() {
  const warning = h("p", {}, "The captured notes and their names are deleted for good. A pack that was taught from them stays.");
  dialog(`Delete the notes of ${lessonName()}?`, warning, "Delete", () => request("DELETE", `teaching/${lessonName()}`).then(openTeach));
}

async function usePack(name) {
  await command("pack", { name });
  location.hash = "count";
}

// A gap in the status changes no key. One that is disabled even for a moment loses the focus, and so the next press.
function enableKeys() {
  if (machine.status) capturing = Boolean(machine.status.capture?.running);
  const busy = pressed || !lesson || capturing || lesson.running;
  for (const key of ["load-pile", "feed-pile", "feed-labelled"]) $(key).disabled = busy;
  $("groups").inert = capturing || Boolean(lesson?.running);
  $("stop-capture").disabled = !capturing;
  $("delete-lesson").disabled = busy || !(lesson.groups.length || lesson.unsorted || lesson.error);
  $("teach-now").disabled = busy || Boolean(obstacle());
  $("use-pack").disabled = busy || !lesson.taught;
}

function obstacle() {
  if (lesson.unsorted) return "The notes are not sorted yet.";
  const unnamed = lesson.groups.filter(isUnnamed).length;
  if (unnamed) return `First name or remove ${unnamed === 1 ? "the group that has" : `the ${unnamed} groups that have`} no name.`;
  return Object.keys(lesson.captured).length ? null : "First feed some notes, and name them.";
}

export function showTeach(status) {
  if ($("teach").hidden) return;
  enableKeys();
  if (!status) return;
  const { capture: run, pack, pockets } = status;
  const fault = status.faults.find((each) => each.name !== "no_pack");
  const room = pockets.at(-1).capacity;
  fill($("room"), room && `Feed at most ${room} at a time, which fill the pocket.`);
  show($("captured"), [run, fault], () => {
    reporting(openTeach)();
    if (fault) return h("span", { class: "problem" }, `${fault.advice} ${fault.name === "uncalibrated" ? "" : "Then see the Count page."}`);
    if (!run || run.running) return run && "Capturing…";
    if (run.saved + run.misfed === 0) return "No notes came. Put them in the hopper first.";
    return run.error ?? `Saved ${notes(run.saved)}.${run.misfed ? ` Another ${run.misfed} went in badly, and are not saved.` : ""} Take them out of the pocket.`;
  });
  show($("unchecked"), pack, () => pack.unchecked_because && `This machine calls no note genuine, because ${pack.unchecked_because}.`);
}

// Resolves to the groups.
export async function openTeach() {
  clearTimeout(poll);
  const turn = ++asked;
  const { lessons, packs } = await get("teaching");
  if (!lessonName() && document.activeElement !== $("lesson-name")) $("lesson-name").value = lessons[0] ?? "my-notes";
  const name = lessonName(), valid = $("lesson-name").validity.valid;
  const found = valid ? await get(`teaching/${name}`) : null;
  if (turn !== asked) return found?.groups ?? [];
  const ended = lesson?.running && found && !found.running && found.job;
  lesson = found;
  show($("lessons"), lessons, () => lessons.map((each) => h("option", { value: each })));
  show($("packs"), [packs, machine.status?.pack.name], () => packs.map(packRow));
  fill($("name-note"), valid ? lesson.pack !== name && `${name} is a shipped pack, so yours will be called ${lesson.pack}.` : "Use letters, digits, - and _ only.");
  enableKeys();
  if (!valid) return [];
  localStorage.setItem(KEPT_NAME, name);
  showLesson(name, packs);
  if (ended) $(ended === "teach" ? "teaching" : "sorting").closest(".card").scrollIntoView({ block: "nearest" });
  if (lesson.running) poll = setTimeout(reporting(openTeach), 1000);
  else if (lesson.unsorted && !lesson.error && machine.status && !machine.status.capture?.running) sort(name);
  return found.groups;
}

// If the machine is busy with something else, it is asked again.
async function sort(name) {
  await request("POST", `teaching/${name}/sort`).catch(() => {});
  clearTimeout(poll);
  poll = setTimeout(reporting(openTeach), 500);
}

function showLesson(name, packs) {
  const { job, running, progress, error, unsorted, scorecard: card } = lesson;
  const sorting = job === "group" && running, groups = sorting ? [] : lesson.groups;
  const again = (method, path) => () => request(method, `teaching/${name}/${path}`).then(openTeach);
  const sortError = job !== "teach" && error;
  show($("sorting"), [name, unsorted, sorting, sortError, groups.length], () => [
    sortError ? h("p", { class: "problem" }, sortError) : sorting || unsorted > 0 ? "Sorting…" : !groups.length && "No notes yet.",
    sortError && unsorted > 0 && h("div", { class: "row" },
      button("Sort again", again("POST", "sort")),
      button(`Remove the ${notes(unsorted)} not sorted`, again("DELETE", "unsorted"))),
  ]);
  show($("groups"), [name, groups], () => groups.map((group) => groupCard(name, group, groups, openTeach)));
  const others = packs.filter((pack) => pack.name !== lesson.pack && !pack.problem).map((pack) => pack.name);
  const chosen = $("extend").value;
  show($("extend"), others, () => [
    h("option", { value: "" }, "None: these notes alone"),
    others.map((other) => h("option", { value: other, selected: other === chosen }, other)),
  ]);
  show($("teaching"), [lesson, obstacle()], () => [
    job === "teach" && running && h("p", {}, progress ?? "Starting…"),
    job === "teach" && error && h("p", { class: "problem" }, `Not taught. ${error[0].toUpperCase()}${error.slice(1)}`),
    !running && obstacle() && h("p", { class: "muted" }, obstacle()),
    card && scorecard(card),
  ]);
}

const packRow = ({ name, shipped, values, authenticates, problem }) =>
  h("li", {},
    h("p", {}, h("b", {}, name), problem ? h("span", { class: "problem" }, ` ${problem}`) : [
      ` · ${shipped ? "shipped" : "your own"} · ${authenticates ? "authenticates" : "gives the value only"}`,
      h("br"), h("span", { class: "muted" }, values.join(", ")),
    ]),
    name === machine.status?.pack.name && h("b", {}, "In use"),
    !problem && button("Use", () => usePack(name), { "aria-label": `Use ${name}` }));

const scorecard = ({ data, rates, untrained = [], untested = [], mistakes = [], wrong_labels: doubted = [], fine_print: finePrint }) => [
  h("h3", {}, `✓ Taught. Scorecard, on ${data} notes that it did not learn from`),
  rates["wrong value"]?.count > 0 && h("p", { class: "problem" }, "⚠ It gave a note the wrong value. Check the names, and teach again before you use it."),
  table(["Outcome", "Notes", "95% bounds"], Object.entries(rates).map(([name, rate]) => [words(name), `${rate.count} of ${rate.of}`, rate.bounds.map(percent).join(" to ")])),
  untrained.length > 0 && h("p", { class: "flag" }, `Untrained, and so rejected: ${untrained.join(", ")}`),
  untested.length > 0 && h("p", {}, `Untested: ${untested.join(", ")}`),
  finePrint && h("p", { class: "muted" }, finePrint),
  [...mistakes, ...doubted].map((line) => h("p", { class: "problem" }, line.split("/").at(-1))),
];
