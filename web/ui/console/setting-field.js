import { fill, h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { textInput } from "./dialogs.js";
import { prose } from "./parts.js";
import { exactSize, parseSize } from "./sizes.js";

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

const EXAMPLES = "500 MB or 2 GiB";

/** One setting's row in the form. */
export class SettingField {
  #setting;
  #ofTenant;
  #isSize;
  #input;
  #toggle;
  #hint;
  #problem;
  /** What the user asked for beyond the text. @type {"reset" | "pin" | null} */
  #wish = null;

  /**
   * @param {Setting} setting
   * @param {boolean} ofTenant
   * @param {(field: SettingField) => void} onEdit
   */
  constructor(setting, ofTenant, onEdit) {
    const { key, label, help, type } = setting;
    this.key = key;
    this.group = key.split(".")[0];
    this.#setting = setting;
    this.#ofTenant = ofTenant;
    this.#isSize = key.endsWith("bytes");
    const oninput = () => {
      this.#describe(null);
      onEdit(this);
    };
    const resetOrPin = () => {
      this.propose(this.#hasOwnValue ? null : this.#setting.default);
      this.#input.focus();
      onEdit(this);
    };
    this.#input = textInput({
      id: key,
      type: type === "boolean" && "checkbox",
      inputmode: type === "integer" && !this.#isSize && "numeric",
      placeholder: type === "list" && "Separate with commas",
      "aria-describedby": `${key}-problem ${key}-help ${key}-hint`,
      oninput,
    });
    this.#toggle = h("button", { type: "button", onclick: resetOrPin });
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
      h("div", null, h("div", { class: "control" }, this.#input, this.#toggle), this.#problem, this.#hint),
    );
    this.discard();
  }

  /** What to send, or undefined if nothing has changed. */
  get change() {
    const { value, overridden } = this.#setting;
    if (this.#wish === "reset") return overridden ? null : undefined;
    const isSame = JSON.stringify(this.#entered) === JSON.stringify(value);
    return isSame && (overridden || this.#wish !== "pin") ? undefined : this.#entered;
  }

  discard() {
    this.#enter(this.#setting.value);
    this.#describe(null);
  }

  /**
   * @param {Setting[]} stored
   * @param {boolean} keepsEdit
   */
  adopt(stored, keepsEdit) {
    this.#setting = stored.find(({ key }) => key === this.key) ?? this.#setting;
    if (keepsEdit) this.#describe(this.#wish);
    else this.discard();
  }

  /** @param {Change} change */
  propose(change) {
    this.#enter(change ?? this.#setting.default);
    this.#describe(change === null ? "reset" : "pin");
  }

  /** @param {string} reason */
  refuse(reason) {
    const isNoSize = this.#isSize && typeof this.#entered === "string";
    const rule = reason.replace(`\`${this.key}\` is`, "This must be");
    fill(this.#problem, prose(isNoSize ? `This must be a size, such as ${EXAMPLES}.` : rule));
    this.#input.ariaInvalid = "true";
    this.#input.focus();
    this.#problem.scrollIntoView({ block: "nearest" });
  }

  get #hasOwnValue() {
    return this.#wish !== "reset" && (this.change !== undefined || this.#setting.overridden);
  }

  /** @param {Value | string} value */
  #asText(value) {
    if (typeof value === "boolean") return value ? "on" : "off";
    if (typeof value === "number" && this.#isSize) return exactSize(value);
    return Array.isArray(value) ? value.join(", ") : String(value);
  }

  /** @param {Value | string} value */
  #enter(value) {
    if (typeof value === "boolean") this.#input.checked = value;
    else this.#input.value = this.#asText(value);
  }

  /** Text that is no number goes as it is, for the server to refuse with its rule. */
  get #entered() {
    if (this.#setting.type === "boolean") return this.#input.checked;
    const text = this.#input.value.trim();
    if (this.#setting.type === "list") return text.split(/[\s,]+/).filter(Boolean);
    if (this.#isSize) return parseSize(text);
    return /^\d+$/.test(text) ? Number(text) : text;
  }

  /** @param {"reset" | "pin" | null} wish */
  #describe(wish) {
    this.#wish = wish;
    const [entered, isOwn] = [this.#entered, this.#hasOwnValue];
    const fallback = this.#asText(this.#setting.default) || "empty";
    const size = typeof entered === "number" && entered > 0 ? count(entered, "byte") : `Such as ${EXAMPLES}`;
    const hints = [
      this.#isSize && size,
      isOwn && `${this.#ofTenant ? "Deployment" : "Default"}: ${fallback}`,
    ];
    fill(this.#hint, hints.filter(Boolean).join(" · "));
    fill(this.#problem);
    this.#input.ariaInvalid = null;
    const action = isOwn ? "Reset" : "Pin";
    fill(this.#toggle, action);
    this.#toggle.ariaLabel = `${action} ${this.#setting.label}`;
    this.#toggle.hidden = !isOwn && !this.#ofTenant;
    this.element.classList.toggle("changed", this.change !== undefined);
  }
}
