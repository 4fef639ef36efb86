// Choosing or naming a tenant, an area, a type or a record. Nothing has to be created first.
import { fill, h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { explain } from "./parts.js";
import { page } from "./session.js";

const MAX_NAME_BYTES = 255;
const MAX_LISTED = 1000;

/**
 * The server checks names too, but a browser folds `.` and `..` away before it could.
 * @param {string} name
 * @param {boolean} slashes
 */
function faultOf(name, slashes) {
  if (!name) return "Enter a name.";
  if (name === "." || name === "..") return "A name cannot be . or ..";
  if (!slashes && name.includes("/")) return "This name cannot hold a slash.";
  if (new TextEncoder().encode(name).length > MAX_NAME_BYTES) return "This name is too long.";
  return "";
}

/**
 * A form of one name.
 * @param {{label: string, action?: string, value?: string, slashes?: boolean, primary?: boolean}} options
 * @param {(name: string) => void} onName
 */
export function nameForm({ label, action = "Open", value, slashes = false, primary = false }, onName) {
  const input = h("input", { value, autocomplete: "off", autocapitalize: "none", spellcheck: "false" });
  input.addEventListener("input", () => input.setCustomValidity(""));
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const name = input.value.trim();
    input.setCustomValidity(faultOf(name, slashes));
    if (input.reportValidity()) onName(name);
  };
  return h(
    "form",
    { class: "name-form", onsubmit },
    h("label", null, h("span", null, label), input),
    h("button", { class: primary && "primary" }, action),
  );
}

/**
 * @typedef {object} Choice
 * @property {string} noun
 * @property {string | undefined} current
 * @property {string} listPath
 * @property {(name: string) => void} onChoose
 */

/**
 * A button that shows the current name, and opens a dialog to pick or type another.
 * @param {Choice} choice
 */
export function switcher(choice) {
  return h(
    "button",
    { class: "switcher", type: "button", "aria-haspopup": "dialog", onclick: () => openChooser(choice) },
    h("span", { class: "muted" }, choice.noun),
    " ",
    h("bdi", null, choice.current ?? "None"),
    icon("right"),
  );
}

/** @param {Choice} choice */
async function openChooser({ noun, current, listPath, onChoose }) {
  const title = `Switch ${noun.toLowerCase()}`;
  /** @param {string} name */
  const choose = (name) => {
    dialog.close();
    onChoose(name);
  };
  const form = nameForm({ label: "Find one, or name a new one", primary: true }, choose);
  const list = h("div", { class: "choices" });
  const note = h("p", { class: "muted", role: "status" }, "Loading…");
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", null, title),
    form,
    list,
    note,
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
  );
  document.body.append(dialog);
  dialog.showModal();

  try {
    const { items, next } = await page(listPath, { limit: String(MAX_LISTED) });
    const input = /** @type {HTMLInputElement} */ (form.querySelector("input"));
    /** @param {{name: string}} item */
    const option = ({ name }) =>
      h(
        "button",
        { type: "button", "aria-current": name === current && "true", onclick: () => choose(name) },
        h("bdi", null, name),
        name === current && icon("check"),
      );
    const filter = () => {
      const wanted = input.value.trim().toLowerCase();
      const matches = items.filter(({ name }) => name.toLowerCase().includes(wanted));
      fill(list, matches.map(option));
      if (next) fill(note, `Only the first ${MAX_LISTED} are listed. Type any other's whole name.`);
      else fill(note, matches.length === 0 && "None found. A new one begins with its first file.");
    };
    input.addEventListener("input", filter);
    filter();
  } catch (error) {
    fill(note, h("span", { class: "error" }, explain(error)));
  }
}
