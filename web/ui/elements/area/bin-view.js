import { fill, h } from "../../shared/dom.js";
import { dateTime } from "../../shared/format.js";
import { button, notice } from "../widgets.js";
import { EntryList } from "./entry-list.js";
import { LocationBar } from "./location-bar.js";
import { breadcrumbs, folderOf } from "./places.js";

/** @typedef {import("../types.js").Folder} Folder */

const DAY_MS = 24 * 60 * 60 * 1000;

/** @param {string | null | undefined} purgeAt */
function remaining(purgeAt) {
  if (!purgeAt) return "When the bin is emptied";
  const days = Math.round((Date.parse(purgeAt) - Date.now()) / DAY_MS);
  const text = days > 1 ? `In ${days} days` : days === 1 ? "In about a day" : "Within hours";
  return h("time", { datetime: purgeAt, title: dateTime(purgeAt) }, text);
}

/**
 * A cell that names its column where there are no headings.
 * @param {string} heading
 * @param {Node | string} value
 */
function cell(heading, value) {
  return h("span", { title: typeof value === "string" && value }, h("i", null, `${heading} `), value);
}

/** What was deleted, and what is inside deleted folders. */
export class BinView {
  /** @type {Folder[]} */
  #trail = [];
  #bar = new LocationBar();
  #area;
  /** @type {Node[]} */
  tools = [];

  /** @param {import("./area.js").Area} area */
  constructor(area) {
    this.#area = area;
    this.list = new EntryList({
      details: (entry) => [
        cell("Was in", folderOf(entry)),
        entry.binned_at && dateTime(entry.binned_at),
        cell("Goes", remaining(entry.purge_at)),
      ],
      canOpen: (entry) => !entry.file,
      open: (entry) => this.go([...this.#trail, entry]),
      onSelect: () => this.#offerActions(),
    });
    this.list.headings = ["Name", "Was in", "Deleted", "Goes for good"];
    this.element = h("div", { class: "view bin" }, this.#bar.element, this.list.element);
  }

  /** @param {Folder[]} trail */
  go(trail = []) {
    const hadFocus = this.element.matches(":focus-within");
    const parent = trail.at(-1)?.id ?? null;
    this.#trail = trail;
    fill(this.#bar.crumbs, breadcrumbs(trail, (to) => this.go(to), "All items"));
    if (hadFocus) this.list.catchFocus();
    const whenEmpty = parent
      ? notice("folder", "This folder is empty")
      : notice("bin", "The bin is empty", "What you delete waits here, and can be restored.");
    return this.list.load((limit) => this.#area.client.bin({ parent, limit }), whenEmpty);
  }

  #offerActions() {
    const { actions, can } = this.#area;
    const entries = this.list.selection;
    const look = "quiet compact";
    if (entries.length === 0) {
      const canEmpty = can("purge") && this.#trail.length === 0 && this.list.entries.length > 0;
      const empty = button("Empty bin", () => actions.emptyBin(), { icon: "bin", look: "quiet" });
      return this.#bar.offer(this.list, [canEmpty && empty]);
    }
    this.#bar.offer(this.list, [
      can("write") && button("Restore", () => actions.restore(entries), { icon: "restore", look: "quiet" }),
      can("purge") && button("Delete forever", () => actions.purge(entries), { icon: "bin", look }),
    ]);
  }
}
