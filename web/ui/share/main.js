// The page of a share, for someone with no account.
import { reason } from "../elements/words.js";
import { AttacheError } from "../shared/server.js";
import { fill, h } from "../shared/dom.js";
import { contentOf } from "./content.js";
import { Visit } from "./visit.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const visit = new Visit(explain);

/** @param {string} [password] */
async function open(password) {
  fill(main, await contentOf(await visit.enter(password), visit));
  document.title = main.querySelector("h1")?.textContent ?? document.title;
}

/** @param {unknown} error */
function explain(error) {
  const { code, status } = error instanceof AttacheError ? error : { code: null, status: 0 };
  if (code === "password_required") return askForPassword();
  const retry = h("button", { type: "button", onclick: () => open().catch(explain) }, "Try again");
  const [title, ...rest] =
    status === 404
      ? ["This link is no longer available", h("p", null, "Ask the person who sent it for a new one.")]
      : ["This link could not be opened", h("p", null, reason(error)), retry];
  fill(main, h("section", { class: "card", role: "alert" }, h("h1", null, title), rest));
}

function askForPassword() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const problem = h("p", { class: "error", role: "alert" });
  const submit = h("button", { class: "primary" }, "Open");
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    problem.textContent = "";
    submit.disabled = true;
    await open(input.value).catch((error) => {
      if (error.status === 404) return explain(error);
      problem.textContent = reason(error);
      input.select();
    });
    submit.disabled = false;
  }
  const title = h("h1", null, "This link needs a password");
  const hint = h("p", { class: "muted" }, "The person who sent you the link has it.");
  const label = h("label", null, "Password", input);
  fill(main, h("form", { class: "card", onsubmit }, title, hint, label, problem, submit));
  input.focus();
}

open().catch(explain);
