// What is known about the log's soundness: the last check on the Review page, and a failed one on every page.

import { get, request } from "./api.js";
import { $, button, fill, h, link, show, toast } from "./dom.js";
import { number, plural, when } from "./format.js";

const EVERY_MS = 5000;
let checking = false, outcome = {};

export function watchTheLog() {
  const look = async () => {
    if (!document.hidden) await lookAtTheLog();
    setTimeout(look, EVERY_MS);
  };
  look();
}

export async function lookAtTheLog() {
  try {
    if (!$("review").hidden && !checking) {
      showOutcome(await get("verification"));
      if (outcome.due) await verify();
    }
    await showDoubt();
  } catch {
    // Without an answer, nothing vouches for the log.
    if (!checking) showOutcome({});
  }
}

async function showDoubt() {
  const { problem } = await get("doubt");
  $("doubt").hidden = !problem;
  if ($("doubt").textContent !== `⚠ ${problem}`) fill($("doubt"), problem && `⚠ ${problem}`);
}

async function verify(checkpoint) {
  checking = true;
  showOutcome(outcome);
  try {
    outcome = await request("POST", "verification", { checkpoint });
  } finally {
    checking = false;
    showOutcome(outcome);
  }
  await showDoubt();
}

function against({ kept }) {
  if (!kept) return "with no kept checkpoint to compare";
  if (kept.whose === "office") return `against the office's checkpoint at ${number(kept.records)}`;
  return `against ${kept.given_by ? `${kept.given_by}'s` : "a"} kept checkpoint at ${number(kept.records)}`;
}

function showOutcome(latest) {
  outcome = latest;
  const { ok, records, time, unchecked } = outcome;
  let brief = [checking ? "Checking the log…" : "The log is not checked."], full = brief[0];
  if (ok) {
    brief = [`${outcome.kept ? "✓ " : ""}Log intact to record ${number(records)}, ${when(time)}`, h("small", {}, checking ? "Checking again…" : against(outcome))];
    full = [
      `Records 1 to ${number(records)} were intact and signed on ${when(time)}, ${against(outcome)}.`,
      !outcome.kept && " Only a checkpoint kept elsewhere can show that the log was not cut short or rebuilt.",
      unchecked > 0 && ` Written since, and not yet checked: ${plural(unchecked, "record")}.`,
      outcome.restores.map((each) => ` It was restored from a backup on ${when(each.time)}${each.endorsed ? "" : ", and its earlier key does not vouch for that"}.`),
    ];
  } else if (ok === false) {
    brief = [h("b", { class: "problem" }, checking ? "Checking the log again…" : `⚠ Log FAILED, ${when(time)}`)];
    full = h("span", { class: "problem" }, `The check of ${when(time)} failed: ${outcome.problem}.`);
  }
  // Unchanged words are left alone, or a screen reader would say them again.
  show($("verification"), [ok, time, checking], () => brief);
  fill($("verification-in-full"), full);
}

export function checkKeys() {
  const file = h("input", { type: "file", id: "checkpoint-file", hidden: true, "aria-label": "A kept checkpoint", onchange: async () => {
    const [chosen] = file.files;
    const text = chosen.size < 7000 && (await chosen.text());
    file.value = "";
    if (text === false) return toast(`${chosen.name} is too large for a checkpoint here. Use counterd audit verify.`);
    await verify(text);
  } });
  return [
    button("Verify now", () => verify()),
    button("Verify against a kept checkpoint…", () => file.click()),
    link("Save a checkpoint to keep", "api/checkpoint", { class: "button", download: true }),
    file,
  ];
}
