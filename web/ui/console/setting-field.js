import { fill, h } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { prose } from "./parts.js";

/**
 * @typedef {number | boolean | string[]} Value
 * @typedef {Value | string | null} Change null resets
 * @typedef {object} Setting
 * @property {string} key
 * @property {"integer" | "boolean" | "list"} type
 * @property {Value} value
 * @property {Value} default
 * @property {boolean} overridden
 * @property {string} label
 * @property {string} help
 */

/** @param {Value | string} value */
function asText(value) {
  if (typeof value === "boolean") return value ? "on" : "off";
  return Array.isArray(value) ? value.join(", ") : String(value);
}

/** One setting's row in the form. */
export class SettingField {
  #setting;
  #fallbackName;
  #input;
  #reset;
  #hint;
  #problem;
  #resetting = false;

  /**
   * @param {Setting} setting
   * @param {string} fallbackName whose value a reset returns to
   * @param {() => void} onEdit
   */
  constructor(setting, fallbackName, onEdit) {
    const { key, label, help, type } = setting;
    this.key = key;
    this.group = key.split(".")[0];
    this.#setting = setting;
    this.#fallbackName = fallbackName;
    const oninput = () => {
      this.#describe(false);
      onEdit();
    };
    const reset = () => {
      this.propose(null);
      this.#input.focus();
      onEdit();
    };
    this.#input = h("input", {
      id: key,
      type: type === "boolean" && "checkbox",
      inputmode: type === "integer" && "numeric",
      placeholder: type === "list" && "Separate with commas",
      autocomplete: "off",
      spellcheck: "false",
      "aria-describedby": `${key}-problem ${key}-help ${key}-hint`,
      oninput,
    });
    this.#reset = h("button", { type: "button", "aria-label": `Reset ${label}`, onclick: reset }, "Reset");
    this.#hint = h("p", { id: `${key}-hint`, class: "muted hint" });
    this.#problem = h("p", { id: `${key}-problem`, class: "error" });
    this.element = h(
      "div",
      { class: "setting" },
      h(
        "div",
        null,
        [h("label", { for: key }, label), " ", h("code", { class: "muted" }, key)],
        h("p", { id: `${key}-help`, class: "muted" }, help),
      ),
      h("div", null, h("div", { class: "control" }, this.#input, this.#reset), this.#problem, this.#hint),
    );
    this.show(setting);
  }

  /** What to send, or undefined if nothing has changed. */
  get change() {
    if (this.#resetting) return this.#setting.overridden ? null : undefined;
    const entered = this.#entered;
    return JSON.stringify(entered) === JSON.stringify(this.#setting.value) ? undefined : entered;
  }

  /** @param {Setting} setting as it is stored */
  show(setting) {
    this.#setting = setting;
    this.#enter(setting.value);
    this.#describe(false);
  }

  /** @param {Change} change */
  propose(change) {
    this.#enter(change ?? this.#setting.default);
    this.#describe(change === null);
  }

  /** @param {string} reason */
  refuse(reason) {
    fill(this.#problem, prose(reason.replace(`\`${this.key}\` is`, "This must be")));
    this.#input.ariaInvalid = "true";
    this.#input.focus();
    this.#problem.scrollIntoView({ block: "nearest" });
  }

  /** @param {Value | string} value */
  #enter(value) {
    if (typeof value === "boolean") this.#input.checked = value;
    else this.#input.value = asText(value);
  }

  /** Text that is no number goes as it is, for the server to refuse with its rule. */
  get #entered() {
    if (this.#setting.type === "boolean") return this.#input.checked;
    const text = this.#input.value.trim();
    if (this.#setting.type === "list") return text.split(/[\s,]+/).filter(Boolean);
    return /^\d+$/.test(text) ? Number(text) : text;
  }

  /** @param {boolean} resetting */
  #describe(resetting) {
    this.#resetting = resetting;
    const changed = this.change !== undefined;
    const ownValue = !resetting && (changed || this.#setting.overridden);
    const fallback = this.#size(this.#setting.default) ?? (asText(this.#setting.default) || "empty");
    const hints = [this.#size(this.#entered), ownValue && `${this.#fallbackName}: ${fallback}`];
    fill(this.#hint, hints.filter(Boolean).join(" · "));
    fill(this.#problem);
    this.#input.ariaInvalid = null;
    this.#reset.hidden = !ownValue;
    this.element.classList.toggle("changed", changed);
  }

  /** @param {Value | string} value */
  #size(value) {
    return this.key.endsWith("bytes") && typeof value === "number" && value > 0 ? bytes(value) : null;
  }
}
