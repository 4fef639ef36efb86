import { h } from "../../shared/dom.js";
import { button, iconButton } from "../widgets.js";
import { t } from "../words.js";

const SHOWN_MS = 6000;

/** @typedef {{label: string, run: () => unknown}} Offer */

/** Says what just happened. A problem or an offer stays until it is dismissed, or another follows it. */
export class Toast {
  element = h("div", { class: "toasts", role: "status" });
  #onLeave;

  /** @param {() => void} onLeave called when one of its buttons, which had the focus, is gone */
  constructor(onLeave) {
    this.#onLeave = onLeave;
  }

  /**
   * A message replaces only one of its own kind, so that news neither hides an Undo nor is hidden by it.
   * @param {string} text
   * @param {{offer?: Offer, isProblem?: boolean}} [options]
   */
  show(text, { offer, isProblem = false } = {}) {
    const kind = isProblem ? "failed" : offer ? "offering" : "news";
    const leave = () => this.#remove([toast]);
    const accept = offer && button(offer.label, () => (leave(), offer.run()));
    const dismiss = iconButton("close", t("dismiss"), leave);
    /** @type {HTMLElement} */
    const toast = h("div", { class: `toast ${kind}` }, h("p", null, text), accept, dismiss);
    this.#remove([...this.element.querySelectorAll(`.${kind}`)]);
    this.element.append(toast);
    if (kind === "news") window.setTimeout(leave, SHOWN_MS);
  }

  clear() {
    this.#remove([...this.element.children]);
  }

  /** @param {Element[]} toasts */
  #remove(toasts) {
    const hadFocus = toasts.some((toast) => toast.matches(":focus-within"));
    for (const toast of toasts) toast.remove();
    if (hadFocus) this.#onLeave();
  }
}
