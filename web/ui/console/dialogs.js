// The console's own dialogs, and the controls of their forms.
import { fill, h } from "../shared/dom.js";
import { actionButton, button, failure } from "./parts.js";

/** @import { Child } from "../shared/dom.js" */

/**
 * @param {string} title
 * @param {...(Child | Child[])} content
 */
export function openDialog(title, ...content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", null, title), ...content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * Asks before doing something. The dialog stays open, and says why, if `submit` throws.
 * @param {{title: string, body: Child[], action: string, danger?: boolean}} question
 * @param {() => unknown} [submit]
 * @returns {Promise<any>} false if it was not done, and else what `submit` gave, or true
 */
export function ask({ title, body, action, danger = false }, submit) {
  const problem = h("p", { role: "alert" });
  const confirm = h("button", { class: danger ? "danger" : "primary" }, action);
  /** @type {unknown} */
  let done = false;

  async function attempt() {
    confirm.ariaDisabled = "true";
    fill(problem);
    try {
      const result = await submit?.();
      dialog.close();
      return result ?? true;
    } catch (error) {
      fill(problem, failure(error));
      confirm.ariaDisabled = null;
      return false;
    }
  }

  const buttons = h("div", { class: "buttons" }, button("Cancel", () => dialog.close()), confirm);
  const parts = body.map((part) => (typeof part === "string" ? h("p", null, part) : part));
  const form = h("form", null, parts, problem, buttons);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!confirm.ariaDisabled) done = attempt();
  });
  const dialog = openDialog(title, form);
  // A request that is under way when the dialog is closed still counts.
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(done)));
}

/**
 * Shows a key, a secret or a link for the user to copy, until they close it.
 * @param {{title: string, label: string, value: string, help: string}} what
 * @param {Child[]} more
 */
export function showToCopy({ title, label, value, help }, ...more) {
  const input = textInput({ value, readonly: true });
  const outcome = h("p", { role: "status" });
  const copy = actionButton({ text: "Copy", outcome }, async () => {
    input.select();
    // A page without HTTPS has no clipboard.
    if (!navigator.clipboard) return "It is selected. Copy it with the keyboard.";
    await navigator.clipboard.writeText(value);
    return "Copied.";
  });
  const buttons = h("div", { class: "buttons" }, outcome, copy, button("Done", () => dialog.close()));
  const dialog = openDialog(title, labelled(label, input, help), ...more, buttons);
  input.select();
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}

/** @param {Record<string, import("../shared/dom.js").Prop>} [props] */
export function textInput(props) {
  return h("input", { autocomplete: "off", autocapitalize: "none", spellcheck: "false", ...props });
}

let helpTexts = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [help]
 */
export function labelled(label, control, help) {
  const id = `help-${++helpTexts}`;
  if (help) control.setAttribute("aria-describedby", id);
  const note = help && h("p", { id, class: "muted" }, help);
  return h("div", { class: "labelled" }, h("label", null, h("span", null, label), control), note);
}

/**
 * An input for a moment in the user's time zone. `read` gives null if it is empty.
 * @param {string | null} [iso]
 */
export function timeInput(iso = null) {
  const moment = new Date(iso ?? 0);
  moment.setMinutes(moment.getMinutes() - moment.getTimezoneOffset());
  const shown = iso ? moment.toISOString().slice(0, 16) : "";
  const input = h("input", { type: "datetime-local", value: shown });
  // The input has no seconds, and so would shorten what the user did not touch.
  const read = () => (input.value === shown ? iso : input.value ? new Date(input.value).toISOString() : null);
  return { input, read };
}
