// Naming a tenant, an area, a type or a record. Nothing has to be created first.
import { h } from "../shared/dom.js";
import { textInput } from "./dialogs.js";

const MAX_NAME_BYTES = 255;

/**
 * The server checks names too, but a browser folds `.` and `..` away before it could.
 * @param {string} name
 */
export function faultOf(name, slashes = false) {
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
  const input = textInput({ value });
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
