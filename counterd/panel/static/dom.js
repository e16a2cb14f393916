// Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), reporting(value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

const drawn = new WeakMap();

// Redraws only when `data` has changed, so that focus and a half-made tap survive the status stream.
export function show(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  fill(element, draw());
}

// What was scrolled within the element stays so, if it is drawn again in the same shape.
export function keepingScroll(element, redraw) {
  const parts = () => [element, ...element.querySelectorAll(".scroll")];
  const tops = parts().map((part) => part.scrollTop);
  redraw();
  parts().forEach((part, place) => (part.scrollTop = tops[place] ?? 0));
}

let toastTimer;

export function toast(message) {
  if (!$("toast")) document.body.append(h("p", { id: "toast", role: "alert" }));
  $("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill($("toast")), 2500 + 40 * message.length);
}

export const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    if (error.message) toast(error.message);
  }
};

export const button = (label, onclick, properties = {}) => h("button", { type: "button", onclick, ...properties }, label);

// A key that must not act twice: it takes no second click of a double click, and no press while it is at work.
export function onceKey(label, action, properties = {}) {
  const key = button(label, async (event) => {
    if (event.detail > 1 || key.ariaDisabled === "true") return;
    key.ariaDisabled = true;
    try {
      await action();
    } finally {
      key.ariaDisabled = null;
    }
  }, properties);
  return key;
}

export const link = (label, href, properties = {}) => h("a", { href, ...properties }, label);

export const scrollingCard = (label, ...content) => h("div", { class: "card scroll", tabindex: 0, role: "group", "aria-label": label }, content);

export const field = (label, name, value, properties = {}) => h("label", {}, label, h("input", { name, value, ...properties }));

export const choice = (label, name, options, chosen) =>
  h("label", {}, label, h("select", { name, "aria-label": label }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text))));

export const tick = (label, name, checked) => h("label", { class: "tick" }, h("input", { type: "checkbox", name, checked }), label);

export const filledIn = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));

// Stays open, with the reason, if `act` fails.
export function dialog(title, content, label, act, dismissal = act ? "Cancel" : "Done") {
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = act && h("button", { class: "primary" }, label);
  const keys = h("div", { class: "row" }, button(dismissal, () => box.close()), confirm);
  const form = h("form", {}, h("h2", {}, title), content, problem, keys);
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!confirm) return;
    confirm.disabled = true;
    try {
      await act(filledIn(form));
      box.close();
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.disabled = false;
  };
  document.body.append(box);
  box.showModal();
  if (!form.querySelector("input, select")) confirm?.focus();
  return box;
}

// Resolves to the answer that was chosen. Going back rejects, with nothing to report.
export const ask = (question, answers) =>
  new Promise((resolve, reject) => {
    const keys = answers.map((answer) => button(answer.label, () => (resolve(answer), box.close())));
    const box = dialog("Please check", [h("p", {}, question), h("div", { class: "menu" }, keys)], null, null, "Go back");
    box.addEventListener("close", () => reject(new Error("")));
    box.querySelector(".row button").focus();
  });

export const table = (headings, rows) =>
  h("table", {},
    h("tr", {}, headings.map((heading, index) => h("th", { scope: "col", class: index ? "number" : null }, heading))),
    rows.map((row) => h("tr", {}, row.map((cell, index) => h("td", { class: index ? "number" : null }, cell)))));
