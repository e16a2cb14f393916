import { follow, get, machine, request, simulate } from "./api.js";
import { setUpCount, showCount } from "./count.js";
import { $, filledIn, reporting, toast } from "./dom.js";
import { openReview, setUpReview } from "./review.js";
import { openTeach, setUpTeach, showTeach } from "./teach.js";
import { closeCamera, openTray, setUpTray } from "./tray.js";

const PAGES = { operator: ["count", "tray"], supervisor: ["count", "tray", "review", "teach"], auditor: ["review"] };

function askToLogIn(session) {
  const form = $("login");
  form.hidden = false;
  $("no-users").hidden = session.has_users;
  form.elements.name.focus();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await request("POST", "login", filledIn(form));
      location.reload();
    } catch (error) {
      form.querySelector(".problem").textContent = error.message;
    }
  };
}

function turnPage() {
  const allowed = PAGES[machine.session.role];
  const page = allowed.find((name) => `#${name}` === location.hash) ?? allowed[0];
  for (const link of document.querySelectorAll("nav a")) {
    const name = link.hash.slice(1);
    link.hidden = !allowed.includes(name);
    link.ariaCurrent = name === page ? "page" : null;
    $(name).hidden = name !== page;
  }
  if (machine.session.demo) showSimulator(page === "count");
  closeCamera();
  return { tray: openTray, review: openReview, teach: openTeach }[page]?.();
}

function showSimulator(shown) {
  $("simulator").hidden = !shown;
  $("simulator-toggle").ariaExpanded = shown;
}

function setUpSimulator() {
  $("simulator-toggle").hidden = false;
  $("simulator-toggle").onclick = () => showSimulator($("simulator").hidden);
  for (const key of document.querySelectorAll("[data-do]")) {
    key.onclick = reporting(async () => {
      await simulate(key.dataset.do);
      if (key.dataset.do === "aside") toast("The hopper is empty. Its notes and the rejected ones are kept aside.");
      if (!["empty", "aside"].includes(key.dataset.do) && machine.status?.state === "idle") toast("In the hopper. Press Start.");
    });
  }
  $("own-pictures").onclick = () => $("picture-files").click();
  $("picture-files").onchange = async ({ target }) => {
    const problems = [];
    await reporting(() => simulate("unload"))();
    for (const file of target.files) {
      await request("POST", "demo/picture", file).catch((error) => problems.push(`${file.name}: ${error.message}`));
    }
    const loaded = target.files.length - problems.length;
    toast([...problems, `${loaded} in the hopper, and nothing else. Close the batch, choose their currency under Mode, and press Start.`].join("\n"));
    target.value = "";
  };
}

function onStatus(status) {
  $("offline").hidden = Boolean(status);
  document.body.classList.toggle("offline", !status);
  showCount(status);
  showTeach(status);
}

const session = (machine.session = await get("session"));
if (session.name) {
  document.querySelector("nav").hidden = false;
  $("machine").textContent = session.source === "hardware" ? session.machine : `${session.machine} · simulated notes`;
  $("logout").hidden = session.demo;
  $("logout").textContent = `Log out ${session.name}`;
  $("logout").onclick = reporting(() => request("POST", "logout").then(() => location.reload()));
  if (session.demo) setUpSimulator();
  setUpCount();
  setUpTray();
  setUpReview();
  setUpTeach();
  window.onhashchange = reporting(turnPage);
  window.onhashchange();
  follow(onStatus);
} else {
  askToLogIn(session);
}
