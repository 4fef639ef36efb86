import { AttacheError } from "../shared/server.js";
import { fill, h } from "../shared/dom.js";
import { brand, explain } from "./parts.js";
import { signIn } from "./session.js";

const WRONG_KEY = "This is not the admin key of this server.";

/** @param {string} [notice] why the user is here, if not by choice */
export function showSignIn(notice) {
  const problem = h("p", { id: "key-problem", class: "error", role: "alert" }, notice);
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "aria-describedby": "key-problem key-help",
  });

  /** @param {string} reason */
  function refuse(reason) {
    fill(problem, reason);
    input.ariaInvalid = "true";
    input.select();
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const key = input.value.trim();
    // Anything else could not be sent as a header.
    if (!/^[ -~]+$/.test(key)) return refuse(WRONG_KEY);
    try {
      await signIn(key);
    } catch (error) {
      refuse(error instanceof AttacheError && [401, 403].includes(error.status) ? WRONG_KEY : explain(error));
    }
  }

  const form = h(
    "form",
    { class: "card", onsubmit },
    h("h1", null, "Sign in"),
    h("label", null, h("span", null, "Admin key"), input),
    problem,
    h("button", { class: "primary" }, "Sign in"),
    h(
      "p",
      { id: "key-help", class: "muted" },
      ["The key is in ", h("code", null, "admin.key"), " in the data directory, or in "],
      [h("code", null, "ATTACHE_ADMIN_KEY"), ". It is kept in this tab only."],
    ),
  );
  document.title = "Sign in · Attaché";
  fill(document.body, h("main", { class: "sign-in" }, brand(), form));
  input.focus();
}
