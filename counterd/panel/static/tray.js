import { command, get, machine, request } from "./api.js";
import { $, button, dialog, fill, h, reporting } from "./dom.js";
import { amounts, faceValue } from "./format.js";

let circulating = [], photo, latest = 0, added = 0;

const key = ({ currency, value, kind }) => `${currency} ${value} ${kind}`;
const pickers = () => [...$("tray-items").querySelectorAll("select")];

export function setUpTray() {
  $("shoot").onclick = reporting(shoot);
  $("upload").onclick = () => $("tray-file").click();
  $("tray-file").onchange = ({ target }) => {
    if (target.files.length) read(target.files[0]);
    target.value = "";
  };
  $("tray-currency").onchange = () => photo && read(photo);
  $("add-piece").onclick = () => (addRow().focus(), showTotal());
  $("add-to-deposit").onclick = confirm;
}

export async function openTray() {
  if (circulating.length) return;
  circulating = await get("tray/pieces");
  $("tray-currency").append(...[...new Set(circulating.map((piece) => piece.currency))].map((code) => h("option", {}, code)));
}

export function closeCamera() {
  $("camera").srcObject?.getTracks().forEach((track) => track.stop());
  Object.assign($("camera"), { srcObject: null, hidden: true });
  fill($("shoot"), "Use the camera");
}

async function shoot() {
  const camera = $("camera");
  if (camera.srcObject) {
    const canvas = h("canvas", { width: camera.videoWidth, height: camera.videoHeight });
    canvas.getContext("2d").drawImage(camera, 0, 0);
    return canvas.toBlob(read, "image/jpeg", 0.95);
  }
  try {
    camera.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: { ideal: 4096 } } });
    await camera.play();
  } catch {
    closeCamera();
    return tell("There is no camera, or the browser may not use it. Choose a photo instead.", true);
  }
  camera.hidden = false;
  $("tray-picture").hidden = true;
  fill($("shoot"), "Take the photo");
  tell("The camera is on. Hold it above the money, and take the photo.");
}

function tell(words, doubtful = false) {
  fill($("tray-words"), words);
  $("tray-words").className = doubtful ? "flag" : "";
  if (!$("aloud").checked) return;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(words), { lang: "en" }));
}

function clear() {
  photo = null;
  added = 0;
  latest += 1;
  $("tray-picture").hidden = true;
  fill($("tray-items"));
  showTotal();
}

async function read(file) {
  closeCamera();
  clear();
  const mine = latest;
  photo = file;
  tell("Looking…");
  const reading = await request("POST", `tray/photo?currency=${$("tray-currency").value}`, file).catch((error) => ({ error }));
  if (mine !== latest) return;
  if (reading.error) return tell(reading.error.message, true);
  Object.assign($("tray-picture"), { src: reading.picture, hidden: false });
  reading.items.forEach((item) => addRow(key(item)));
  reading.unread.forEach(() => addRow());
  tell(reading.sentence, !reading.certain);
  showTotal(reading.certain);
}

function addRow(chosen = "") {
  const number = ++added;
  const notes = (machine.status?.pack.values ?? []).map((name) => ({ value: name.split(" ")[0], currency: name.slice(-3), kind: "bill" }));
  const pieces = new Map([...circulating, ...notes].map((piece) => [key(piece), piece]));
  const options = [...pieces].map(([value, piece]) => h("option", { value, selected: value === chosen }, `${faceValue(piece.value, piece.currency)} ${piece.kind}`));
  const picker = h("select", { "aria-label": `Piece ${number}`, required: true, onchange: () => showTotal() }, h("option", { value: "" }, "Not read: choose"), options);
  const remove = () => {
    (row.nextElementSibling?.querySelector("select") ?? $("add-piece")).focus();
    row.remove();
    showTotal();
  };
  const row = h("li", {}, h("b", { "aria-hidden": "true" }, number), picker, button("Remove", remove, { "aria-label": `Remove piece ${number}` }));
  $("tray-items").append(row);
  return picker;
}

function chosenItems() {
  const counts = new Map();
  for (const { value } of pickers()) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].map(([name, count]) => {
    const [currency, value, kind] = name.split(" ");
    return { currency, value, kind, count };
  });
}

// In whole hundredths, so that no float touches money.
function total() {
  const sums = {};
  for (const { currency, value, count } of chosenItems()) {
    const [whole, part = ""] = value.split(".");
    sums[currency] = (sums[currency] ?? 0n) + BigInt(whole + part.padEnd(2, "0")) * BigInt(count);
  }
  return amounts(Object.fromEntries(Object.entries(sums).map(([code, sum]) => [code, `${sum / 100n}.${String(sum % 100n).padStart(2, "0")}`])));
}

function showTotal(certain = false) {
  const open = pickers().filter((picker) => !picker.value).length;
  $("add-to-deposit").disabled = open > 0 || !pickers().length;
  fill($("tray-total"), pickers().length > 0 && [certain ? "Total: " : "To check: ", total(), open > 0 && `, and ${open} not read`]);
}

function confirm() {
  const items = chosenItems(), sum = total();
  const content = h("p", {}, h("b", {}, sum), `, in ${pickers().length} ${pickers().length === 1 ? "piece" : "pieces"}. Check this against the money. It is recorded as manual, under your name, and not authenticated.`);
  dialog("Add to the deposit?", content, "Add", async () => {
    const status = await command("tray", { items });
    clear();
    tell(`Added ${sum} to batch ${status.batch}, which now holds ${amounts(status.totals)}.`);
    setTimeout(() => $("shoot").focus());
  });
}
