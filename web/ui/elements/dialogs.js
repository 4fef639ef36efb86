import { h } from "../shared/dom.js";
import { button, iconButton } from "./widgets.js";
import { reason, t } from "./words.js";

/**
 * Shows a modal dialog, which removes itself when closed.
 * @param {Element} host
 * @param {HTMLDialogElement} dialog
 */
export function present(host, dialog) {
  dialog.addEventListener("close", () => dialog.remove());
  host.append(dialog);
  dialog.showModal();
}

/**
 * A dialog in which the user does several things, and then closes it.
 * @param {Element} host
 * @param {string} title
 * @param {...import("../shared/dom.js").Child} body
 */
export function sheetDialog(host, title, ...body) {
  const outcome = h("p", { class: "outcome", role: "status" });
  const problem = h("p", { class: "problem", role: "alert" });
  const top = h("div", { class: "top" }, h("h2", null, title));
  const dialog = h("dialog", { class: "sheet", "aria-label": title }, top, body, outcome, problem);
  top.append(iconButton("close", t("close"), () => dialog.close()));
  present(host, dialog);
  let busy = false;
  /** @param {() => Promise<string | void>} task One runs at a time. What it gives or throws is shown. */
  async function attempt(task) {
    if (busy) return;
    busy = true;
    outcome.textContent = problem.textContent = "";
    try {
      outcome.textContent = (await task()) ?? "";
    } catch (error) {
      problem.textContent = reason(error);
    }
    busy = false;
    if (dialog.open && document.activeElement === document.body) top.querySelector("button")?.focus();
  }
  return { dialog, attempt };
}

/**
 * A dialog that stays open, and says why, if `submit` throws.
 * @param {Element} host
 * @param {{title: string, body: Node[], action: string, look?: string, submit: () => unknown}} options
 * @returns the button that submits it
 */
export function formDialog(host, { title, body, action, look = "primary", submit }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: `button ${look}` }, action);
  let busy = false;
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    problem.textContent = "";
    try {
      await submit();
      dialog.close();
    } catch (error) {
      problem.textContent = reason(error);
    }
    busy = false;
  };
  const buttons = h("div", { class: "buttons" }, button(t("cancel"), () => dialog.close()), confirm);
  const form = h("form", { onsubmit }, h("h2", null, title), body, problem, buttons);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title }, form);
  present(host, dialog);
  return confirm;
}

/**
 * @param {Element} host
 * @param {{title: string, action: string, name?: string, submit: (name: string) => unknown}} options
 */
export function nameDialog(host, { title, action, name = "", submit }) {
  const input = h("input", { type: "text", value: name, required: true, autocomplete: "off" });
  const body = [h("label", null, t("name"), input)];
  formDialog(host, { title, action, body, submit: () => submit(input.value.trim()) });
  const extension = name.lastIndexOf(".");
  input.setSelectionRange(0, extension > 0 ? extension : name.length);
}

/**
 * Asks before something that the user cannot undo.
 * @param {Element} host
 * @param {{title: string, text: string, action: string, submit: () => unknown}} options
 * @returns the dialog
 */
export function confirmDialog(host, { text, ...options }) {
  return formDialog(host, { ...options, body: [h("p", null, text)], look: "danger" }).closest("dialog");
}
