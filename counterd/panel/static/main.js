import { follow, get, machine, request, simulate } from "./api.js";
import { watchTheLog } from "./check.js";
import { setUpCount, showCount } from "./count.js";
import { DEPOSIT_VIEWS, followDeposits, openDeposits, setUpDeposits } from "./deposits.js";
import { $, link, reporting, toast } from "./dom.js";
import { askToLogIn, logOutKey } from "./login.js";
import { openReview, setUpReview } from "./review.js";
import { openTeach, setUpTeach, showTeach } from "./teach.js";
import { closeCamera, openTray, setUpTray } from "./tray.js";

// The first of each is where that role begins.
const PAGES = { operator: ["count", "deposits", "tray"], supervisor: ["count", "deposits", "tray", "review", "teach"], auditor: ["review", "deposits"] };

function turnPage() {
  const { office, role, demo } = machine.session;
  const allowed = office ? ["deposits"] : PAGES[role];
  const [named] = location.hash.slice(1).split("/"), wanted = DEPOSIT_VIEWS.includes(named) ? "deposits" : named;
  const page = allowed.includes(wanted) ? wanted : allowed[0];
  for (const tab of document.querySelectorAll("nav a[href^='#']")) {
    const name = tab.hash.slice(1);
    tab.hidden = !allowed.includes(name);
    tab.ariaCurrent = name === page ? "page" : null;
    $(name).hidden = name !== page;
  }
  if (demo && !office) showSimulator(page === "count");
  closeCamera();
  return { deposits: openDeposits, tray: openTray, review: openReview, teach: openTeach }[page]?.();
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
  followDeposits(status);
}

function setUpMachine(session) {
  document.querySelector("header").append(logOutKey(session) || "");
  if (session.demo) setUpSimulator();
  setUpCount();
  setUpTray();
  setUpReview();
  setUpTeach();
  follow(onStatus);
}

// Pictures expire, and an office keeps only those of suspects.
document.addEventListener("error", ({ target }) => target.matches?.("img[src*='api/records/']") && (target.hidden = true), true);

const session = (machine.session = await get("session"));
if (session.name) {
  document.querySelector("nav").hidden = false;
  $("machine").textContent = ["hardware", ""].includes(session.source) ? session.machine : `${session.machine} · simulated notes`;
  if (session.office) document.querySelector("nav").prepend(link("‹ Office", "../../"));
  else setUpMachine(session);
  setUpDeposits();
  window.onhashchange = reporting(turnPage);
  window.onhashchange();
  watchTheLog();
} else if (session.office) {
  location.replace("../../");
} else {
  askToLogIn(document.querySelector("main"), session);
}
