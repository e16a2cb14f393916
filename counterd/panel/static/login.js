// Logging in and out, on a machine and in an office.

import { request } from "./api.js";
import { button, field, fill, filledIn, h } from "./dom.js";

// `addUser` is the command that makes the first login.
export function askToLogIn(parent, session, addUser = "counterd user add NAME --role supervisor --config FILE") {
  const problem = h("p", { class: "problem", role: "alert" });
  const logIn = async (event) => {
    event.preventDefault();
    await request("POST", "login", filledIn(form)).then(() => location.reload(), (error) => fill(problem, error.message));
  };
  const form = h("form", { id: "login", class: "card", onsubmit: logIn },
    h("h2", {}, "Log in"),
    !session.has_users && h("p", { id: "no-users" }, "Nobody can log in yet. First run ", h("code", {}, addUser)),
    field("Name", "name", null, { autocomplete: "username", autocapitalize: "none", required: true }),
    field("Password", "password", null, { type: "password", autocomplete: "current-password", required: true }),
    problem,
    h("button", { class: "primary" }, "Log in"));
  parent.prepend(form);
  form.elements.name.focus();
}

export const logOutKey = (session) =>
  !session.demo && button(`Log out ${session.name}`, () => request("POST", "logout").then(() => location.reload()), { id: "logout" });
