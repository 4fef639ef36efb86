import { fill, h } from "../../shared/dom.js";
import { button, iconButton } from "../widgets.js";

const SHOWN_MS = 6000;

/** @typedef {{label: string, run: () => unknown}} Offer */

/** Says what just happened. A problem or an offer stays until it is dismissed or replaced. */
export class Toast {
  element = h("div", { class: "toasts", role: "status" });
  /** Whether a problem or an offer is on show. */
  isWaiting = false;
  #timer = 0;
  #onLeave;

  /** @param {() => void} onLeave called when one of its buttons, which had the focus, is gone */
  constructor(onLeave) {
    this.#onLeave = onLeave;
  }

  /**
   * @param {string} text
   * @param {{offer?: Offer, isProblem?: boolean}} [options]
   */
  show(text, { offer, isProblem = false } = {}) {
    const leave = () => {
      this.clear();
      this.#onLeave();
    };
    const accept = () => {
      leave();
      offer?.run();
    };
    this.clear();
    const buttons = [offer && button(offer.label, accept), iconButton("close", "Dismiss", leave)];
    const look = isProblem ? "toast failed" : "toast";
    fill(this.element, h("div", { class: look }, h("p", null, text), buttons));
    this.isWaiting = isProblem || offer !== undefined;
    if (!this.isWaiting) this.#timer = window.setTimeout(() => this.clear(), SHOWN_MS);
  }

  clear() {
    clearTimeout(this.#timer);
    this.isWaiting = false;
    fill(this.element);
  }
}
