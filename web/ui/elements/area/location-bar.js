import { fill, h } from "../../shared/dom.js";
import { button, iconButton } from "../widgets.js";
import { dateTime, t } from "../words.js";
import { pathFromHome } from "./places.js";

/**
 * A button's string, icon and work, and whether it keeps its label where there is little room.
 * @typedef {[import("../words.js").Key, import("../widgets.js").IconName, () => unknown, "labelled"?]} Action
 */

/** The bar above a list: where the user is, and what can be done with the selection. */
export class LocationBar {
  crumbs = h("nav", { class: "crumbs", "aria-label": t("folder") });
  #count = h("span", { class: "count", role: "status" });
  #buttons = h("div", { class: "actions" });
  element = h("div", { class: "location" }, this.crumbs, this.#count, this.#buttons);
  /** In full, what tells one selected entry from others of its name. It goes below the list. */
  footer = h("p", { class: "whereabouts" });
  /** @type {Action[]} */
  #actions = [];
  #drawn = "";

  /**
   * @param {import("./entry-list.js").EntryList} list
   * @param {(Action | false)[]} actions
   */
  offer(list, actions) {
    const { selection } = list;
    const { path, binned_at } = selection.length === 1 ? selection[0] : { path: "", binned_at: "" };
    const when = binned_at && `${t("deletedAt")} ${dateTime(binned_at)}`;
    this.footer.textContent = [path && pathFromHome(path.split("/")), when].filter(Boolean).join(" · ");
    this.element.classList.toggle("selecting", selection.length > 0);
    this.#count.textContent = selection.length > 0 ? t("selected", { count: selection.length }) : "";
    this.#actions = actions.filter((action) => action !== false);
    // Others' changes refresh the list at any time, and must not take a button from under a finger.
    const drawn = JSON.stringify([this.#actions, selection.length > 0]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    const hadFocus = this.#buttons.matches(":focus-within");
    const buttons = this.#actions.map(([key, icon, , labelled], index) => {
      const look = labelled ? "quiet" : "quiet compact";
      return button(t(key), () => this.#actions[index][2](), { icon, look });
    });
    const clear = () => (list.select([]), list.catchFocus());
    fill(this.#buttons, buttons, selection.length > 0 && iconButton("close", t("clearSelection"), clear));
    if (hadFocus) list.catchFocus();
  }
}
