import { fill, h } from "../../shared/dom.js";
import { bytes, dateTime } from "../../shared/format.js";
import { icon } from "../../shared/icons.js";
import { chooser } from "../upload/sources.js";
import { button, iconButton, notice } from "../widgets.js";
import { enableDragging } from "./dragging.js";
import { EntryList } from "./entry-list.js";
import { trailTo } from "./folders.js";
import { LocationBar } from "./location-bar.js";
import { moveDialog } from "./move-dialog.js";
import { breadcrumbs, folderOf } from "./places.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {import("../types.js").Folder} Folder */

const TYPING_PAUSE_MS = 200;
const SORTS = { name: "Name", updated_at: "Modified", size: "Size" };

/** The live entries: one folder at a time, or the results of a search. */
export class FilesView {
  /** @type {Folder[]} */
  #trail = [];
  #sort = "name";
  #query = "";
  #typing = 0;
  #bar = new LocationBar();
  #search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", maxlength: 255 });
  #area;

  /** @param {import("./area.js").Area} area */
  constructor(area) {
    this.#area = area;
    this.list = new EntryList({
      details: (entry) => [
        entry.path ? folderOf(entry) : dateTime(entry.updated_at),
        entry.file ? bytes(entry.file.size) : "Folder",
      ],
      canOpen: () => true,
      open: (entry) => this.#open(entry),
      onSelect: () => this.#offerActions(),
      isDraggable: area.can("write"),
    });
    this.element = h("div", { class: "view files" }, this.#bar.element, this.list.element);
    const search = h("div", { class: "search" }, icon("search"), this.#search);
    this.tools = [search, this.#layoutSwitch(), ...(area.can("add") ? this.#addingTools() : [])];
    this.#search.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = window.setTimeout(() => this.#find(this.#search.value.trim()), TYPING_PAUSE_MS);
    });
    this.list.element.addEventListener("keydown", (event) => this.#onShortcut(event));
    if (!area.can("add")) return;
    enableDragging(this.element, this.list, {
      folder: () => this.#folder,
      move: (entries, folder) => area.actions.move(entries, folder),
      upload: (chosen, folder) => area.upload(chosen, folder),
    });
  }

  get #folder() {
    return this.#trail.at(-1)?.id ?? null;
  }

  /** @param {Folder[]} trail */
  go(trail = this.#trail) {
    clearTimeout(this.#typing);
    this.#trail = trail;
    this.#search.value = "";
    return this.#find("");
  }

  /** @param {string} query empty for the folder itself */
  #find(query) {
    const { client, can } = this.#area;
    const hadFocus = this.element.matches(":focus-within");
    this.#query = query;
    const crumbs = breadcrumbs(query ? [] : this.#trail, (trail) => this.go(trail));
    fill(this.#bar.crumbs, crumbs, query && [icon("right"), h("span", null, `Results for “${query}”`)]);
    this.list.headings = query ? ["Name", "Folder", "Size"] : this.#sortButtons();
    if (hadFocus) this.list.catchFocus();
    const sort = /** @type {import("../../../client/index.js").Order} */ (this.#sort);
    const filter = query ? { q: query } : { parent: this.#folder, sort };
    const whenEmpty = query
      ? notice("search", "Nothing found", `No name holds “${query}”.`)
      : notice("folder", "This folder is empty", can("add") ? "Drop files or folders here." : undefined);
    return this.list.load((limit) => client.entries({ ...filter, limit, links: true }), whenEmpty);
  }

  /** @param {Entry} entry */
  #open(entry) {
    const { actions, client } = this.#area;
    if (entry.file) actions.preview(entry, this.list.entries);
    else if (!this.#query) this.go([...this.#trail, entry]);
    else trailTo(client, entry.id).then((trail) => this.go(trail), (error) => actions.complain(error));
  }

  #sortButtons() {
    return Object.entries(SORTS).map(([key, label]) => {
      const direction = { [key]: "ascending", [`-${key}`]: "descending" }[this.#sort];
      const onclick = () => {
        this.#sort = this.#sort === key ? `-${key}` : key;
        this.go();
        /** @type {HTMLElement} */ (this.element.querySelector(".sorted")).focus();
      };
      const name = direction ? `Sort by ${label}, now ${direction}` : `Sort by ${label}`;
      const props = { type: "button", class: direction ? "link sorted" : "link", "aria-label": name };
      const arrow = direction && icon(direction === "ascending" ? "up" : "down");
      return h("button", { ...props, onclick }, label, arrow);
    });
  }

  #layoutSwitch() {
    /** @param {boolean} isGrid */
    const choose = (isGrid) => {
      this.list.rows.isGrid = isGrid;
      this.element.classList.toggle("tiled", isGrid);
      asList.ariaPressed = String(!isGrid);
      asGrid.ariaPressed = String(isGrid);
    };
    const asList = iconButton("list", "List", () => choose(false));
    const asGrid = iconButton("grid", "Grid", () => choose(true));
    choose(false);
    return h("div", { class: "switch", role: "group", "aria-label": "Layout" }, asList, asGrid);
  }

  #addingTools() {
    const area = this.#area;
    /** @param {import("../upload/sources.js").Chosen} chosen */
    const take = (chosen) => area.upload(chosen, this.#folder);
    const files = chooser({ multiple: true }, take);
    files.addEventListener("click", () => (files.accept = area.rules.accept.join()));
    const folder = chooser({ webkitdirectory: true }, take);
    const newFolder = () => area.actions.newFolder(this.#folder);
    const buttons = [
      button("New folder", newFolder, { icon: "new-folder", look: "compact" }),
      button("Upload folder", () => folder.click(), { icon: "folder-up", look: "compact" }),
      button("Upload", () => files.click(), { icon: "upload", look: "primary" }),
    ];
    return [h("div", { class: "adding" }, buttons, files, folder)];
  }

  #offerActions() {
    const { actions, can, client, element } = this.#area;
    const entries = this.list.selection;
    /** @type {(label: string, name: import("../../shared/icons.js").IconName, run: () => unknown) => Node} */
    const action = (label, name, run) => button(label, run, { icon: name, look: "quiet compact" });
    const downloadFolder = () => actions.downloadFolder(this.#folder);
    if (entries.length === 0) {
      const hasContent = !this.#query && this.list.entries.length > 0;
      // It is what a visitor has come for, so it keeps its label on a phone.
      const look = this.#area.isVisit ? "quiet" : "quiet compact";
      const zip = button("Download ZIP", downloadFolder, { icon: "download", look });
      return this.#bar.offer(this.list, [hasContent && zip]);
    }
    const isWholeFolder = entries.length > 1 && this.list.isAllSelected && !this.#query;
    /** @param {string | null} folder */
    const move = (folder) => void actions.move(entries, folder);
    this.#bar.offer(this.list, [
      action("Download", "download", isWholeFolder ? downloadFolder : () => actions.download(entries)),
      can("write") && entries.length === 1 && action("Rename", "rename", () => actions.rename(entries[0])),
      can("write") &&
        action("Move", "move", () => {
          moveDialog(element, client, { entries, from: this.#query ? [] : this.#trail, move });
        }),
      can("delete") && action("Delete", "bin", () => actions.delete(entries)),
    ]);
  }

  /** @param {KeyboardEvent} event */
  #onShortcut(event) {
    const { actions, can } = this.#area;
    const focused = this.list.entries[this.list.rows.indexAt(event) ?? -1];
    if (!focused || event.repeat) return;
    const { selection } = this.list;
    if (event.key === "F2" && can("write")) actions.rename(focused);
    if (event.key === "Delete" && can("delete")) actions.delete(selection.length ? selection : [focused]);
  }
}
