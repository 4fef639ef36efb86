import { fill, h } from "../../shared/dom.js";
import { notice } from "../widgets.js";
import { dateTime, t } from "../words.js";
import { EntryList } from "./entry-list.js";
import { LocationBar } from "./location-bar.js";
import { breadcrumbs, folderOf } from "./places.js";

/** @typedef {import("../types.js").Folder} Folder */

const DAY_MS = 24 * 60 * 60 * 1000;

/** @param {string | null | undefined} purgeAt */
function remaining(purgeAt) {
  if (!purgeAt) return t("goesWhenEmptied");
  const count = Math.round((Date.parse(purgeAt) - Date.now()) / DAY_MS);
  const text = t(count > 0 ? "goesInDays" : "goesSoon", { count });
  return h("time", { datetime: purgeAt, title: dateTime(purgeAt) }, text);
}

/**
 * A cell that names its column to a screen reader.
 * @param {string} heading
 * @param {Node | string} value
 */
function cell(heading, value) {
  return h("span", null, h("i", null, `${heading} `), value);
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
    /** @type {EntryList} */
    this.list = new EntryList({
      details: (entry) => [
        cell(t("wasIn"), folderOf(entry)),
        entry.binned_at && dateTime(entry.binned_at),
        cell(t("goesAt"), remaining(entry.purge_at)),
      ],
      canOpen: (entry) => !entry.file,
      open: (entry) => this.go([...this.#trail, entry]),
      onSelect: () => this.#offerActions(),
      wayOut: () => (this.#trail.length > 0 ? { place: t("wholeBin"), go: () => this.go() } : null),
    });
    this.list.headings = [t("name"), t("wasIn"), t("deletedAt"), t("goesAt")];
    this.element = h("div", { class: "view bin" }, this.#bar.element, this.list.element, this.#bar.footer);
  }

  /** @param {Folder[]} trail */
  go(trail = []) {
    const hadFocus = this.element.matches(":focus-within");
    const parent = trail.at(-1)?.id ?? null;
    this.#trail = trail;
    fill(this.#bar.crumbs, breadcrumbs(trail, (to) => this.go(to), t("wholeBin")));
    if (hadFocus) this.list.catchFocus();
    const whenEmpty = parent
      ? notice("folder", t("emptyFolder"))
      : notice("bin", t("binIsEmpty"), t("binIsEmptyText"));
    return this.list.load((limit) => this.#area.client.bin({ parent, limit }), whenEmpty);
  }

  /** @param {boolean} [isUnasked] */
  refresh(isUnasked) {
    return this.list.refresh(isUnasked);
  }

  /** @param {import("../live.js").EventData} event */
  isTouchedBy({ type }) {
    return /\.(binned|restored|purged|replaced|removed)$/.test(type);
  }

  #offerActions() {
    const { actions, access } = this.#area;
    const entries = this.list.selection;
    if (entries.length === 0) {
      const canEmpty = access.can("purge") && this.#trail.length === 0 && this.list.entries.length > 0;
      const empty = () => actions.emptyBin();
      return this.#bar.offer(this.list, [canEmpty && ["emptyBin", "bin", empty, "labelled"]]);
    }
    this.#bar.offer(this.list, [
      access.can("write") && ["restore", "restore", () => actions.restore(entries), "labelled"],
      access.can("purge") && ["purge", "bin", () => actions.purge(entries)],
    ]);
  }
}
