import { fill, h } from "../../shared/dom.js";
import { iconButton } from "../widgets.js";

/** @typedef {import("../../shared/dom.js").Child} Child */

/** The bar above a list: where the user is, and what can be done with the selection. */
export class LocationBar {
  crumbs = h("nav", { class: "crumbs", "aria-label": "Folder" });
  #count = h("span", { class: "count", role: "status" });
  #actions = h("div", { class: "actions" });
  element = h("div", { class: "location" }, this.crumbs, this.#count, this.#actions);

  /**
   * @param {import("./entry-list.js").EntryList} list
   * @param {Child[]} buttons
   */
  offer(list, buttons) {
    const { length } = list.selection;
    const clear = () => {
      list.select([]);
      list.catchFocus();
    };
    const hadFocus = this.#actions.matches(":focus-within");
    this.element.classList.toggle("selecting", length > 0);
    this.#count.textContent = length > 0 ? `${length.toLocaleString()} selected` : "";
    fill(this.#actions, buttons, length > 0 && iconButton("close", "Clear selection", clear));
    if (hadFocus) list.catchFocus();
  }
}
