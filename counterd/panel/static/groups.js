// The groups of captured notes on the Teach page: their cards, and the dialogs that name and remove them.

import { get, request } from "./api.js";
import { button, choice, dialog, field, fill, h, tick } from "./dom.js";
import { fields } from "./fields.js";
import { number } from "./format.js";

const NOTES_AT_ONCE = 24;
const OTHER_FACE = { front: "back", back: "front" };

export const notes = (count) => `${number(count)} ${count === 1 ? "note" : "notes"}`;
export const isUnnamed = (group) => group.faces.length > 0 && !group.name && !group.left_out;

export const nameFields = (name = {}, faceLabel = "Face") => [
  field("Value", "value", name.value, { inputmode: "decimal", autocomplete: "off", required: true }),
  field("Currency", "currency", name.currency, { placeholder: "such as EUR", maxlength: 3, autocapitalize: "characters", required: true }),
  required(choice(faceLabel, "face", [["", "Choose…"], ["front", "front"], ["back", "back"]], name.face)),
  field("Series (optional)", "series", name.series, { maxlength: 60 }),
];

const required = (label) => Object.assign(label.control, { required: true }) && label;

function title({ id, name, faces, counterfeit, left_out: leftOut }) {
  if (id === "strays") return "Set aside";
  if (!name || leftOut) return `Group ${id}${leftOut ? ", left out" : ""}`;
  const face = faces.length > 1 ? `${name.face} and ${OTHER_FACE[name.face]}` : name.face;
  return [name.value, name.currency, name.series, face, counterfeit && "(counterfeit)"].filter(Boolean).join(" ");
}

const pictures = (lesson, group, note) =>
  (group.faces.length ? group.faces : [null]).map((face) =>
    h("img", {
      src: `api/teaching/${lesson}/notes/${note}${face ? `?group=${face}` : ""}`,
      alt: `A note of ${title(group)}`,
      loading: "lazy",
      class: group.upside_down.includes(face) && "turned",
    }));

// `changed` redraws the page, and resolves to the groups as they then are.
export function groupCard(lesson, group, all, changed) {
  const strays = group.id === "strays";
  const described = (action) => ({ "aria-label": `${action}: ${title(group)}` });
  const naming = isUnnamed(group) ? "Name" : "Rename";
  return h("li", { class: isUnnamed(group) && "unnamed" },
    h("div", { class: "faces" }, pictures(lesson, group, group.typical)),
    h("p", {}, h("b", {}, title(group)), ` · ${notes(group.notes)}`, strays && " that will not be taught: blank, marked, or like no other."),
    h("div", { class: "row" },
      !strays && button(naming, () => askName(lesson, group, all, changed), { ...described(naming), class: isUnnamed(group) && "primary" }),
      button("Notes", () => showNotes(lesson, group, changed), described("Notes")),
      button("Remove", () => askToRemove(lesson, group, changed), described("Remove"))));
}

// Saving a new name leads on to the next group that has none.
function askName(lesson, group, all, changed) {
  const shown = pictures(lesson, group, group.typical).map((picture, index) => {
    const face = group.faces[index];
    const turn = face && tick("Upside down: turn it", `turn${face}`, group.upside_down.includes(face));
    turn?.addEventListener("change", () => picture.classList.toggle("turned", turn.control.checked));
    return h("div", {}, picture, turn);
  });
  const name = group.name ?? { currency: all.findLast((each) => each.name)?.name.currency };
  const content = [
    h("div", { class: "faces naming" }, shown),
    h("div", { class: "name-fields" }, nameFields(name, shown.length > 1 ? "The first picture is the" : "Face")),
    !group.faces.length && fields(tick("Known counterfeits", "counterfeit", group.counterfeit)),
  ];
  const box = dialog(`${title(group)}: ${notes(group.notes)}`, content, "Save", async (given) => {
    const { value, currency, face, series } = given;
    const upsideDown = group.faces.filter((each) => given[`turn${each}`]);
    await request("PUT", `teaching/${lesson}/groups/${group.id}`, { value, currency, face, series, upside_down: upsideDown, counterfeit: Boolean(given.counterfeit) });
    const groups = await changed();
    const next = isUnnamed(group) && groups.find((each) => isUnnamed(each) && Number(each.id) > Number(group.id));
    if (next) setTimeout(() => askName(lesson, next, groups, changed));
  });
  box.querySelector("[name=value]").focus();
}

function askToRemove(lesson, group, changed) {
  dialog(`Remove ${title(group)}?`, h("p", {}, `Its ${notes(group.notes)} will not be taught.`), "Remove", async () => {
    await request("DELETE", `teaching/${lesson}/groups/${group.id}`);
    await changed();
  });
}

async function showNotes(lesson, group, changed) {
  const waiting = await get(`teaching/${lesson}/groups/${group.id}`);
  const list = h("ul", { class: "groups" });
  const problem = h("p", { class: "problem", role: "alert" });
  const item = (note) => {
    // The card stays in its place, so that a second tap cannot remove its neighbour.
    const remove = button("Remove this note", async () => {
      remove.disabled = true;
      try {
        await request("DELETE", `teaching/${lesson}/notes/${note}`);
        fill(remove, "Removed");
        card.classList.add("removed");
        await changed();
      } catch (error) {
        fill(problem, error.message);
        remove.disabled = false;
      }
    });
    const card = h("li", {}, h("div", { class: "faces" }, pictures(lesson, group, note)), remove);
    return card;
  };
  const showMore = () => {
    list.append(...waiting.splice(-NOTES_AT_ONCE).reverse().map(item));
    more.hidden = !waiting.length;
  };
  const more = button("Show more", showMore);
  showMore();
  const order = group.faces.length > 0 && h("p", {}, "Those that joined the group last come first. Remove any that does not belong.");
  dialog(title(group), [order, h("div", { class: "scroll entries" }, list, more), problem]);
}
