import { fill, h } from "../../shared/dom.js";
import { icon } from "../../shared/icons.js";
import { chooser } from "../upload/sources.js";
import { button, iconButton, notice } from "../widgets.js";
import { bytes, dateTime, t } from "../words.js";
import { enableDragging } from "./dragging.js";
import { EntryList } from "./entry-list.js";
import { trailTo } from "./folders.js";
import { LocationBar } from "./location-bar.js";
import { offersIn } from "./offers.js";
import { breadcrumbs, folderOf } from "./places.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {import("../types.js").Folder} Folder */

const TYPING_PAUSE_MS = 200;
const SORTS = /** @type {const} */ ({ natural: "name", updated_at: "modified", size: "size" });

/** The live entries: one folder at a time, or the results of a search. */
export class FilesView {
  /** @type {Folder[]} */
  #trail = [];
  #sort = "natural";
  #query = "";
  #typing = 0;
  #bar = new LocationBar();
  #search = h("input", {
    type: "search",
    placeholder: t("search"),
    "aria-label": t("search"),
    maxlength: 255,
  });
  #layouts = {
    list: iconButton("list", t("list"), () => this.#chooseLayout("list")),
    grid: iconButton("grid", t("grid"), () => this.#chooseLayout("grid")),
  };
  /** @type {HTMLElement} */
  #adding;
  #area;

  /** @param {import("./area.js").Area} area */
  constructor(area) {
    this.#area = area;
    /** @type {EntryList} */
    this.list = new EntryList({
      details: (entry) => [
        entry.path ? folderOf(entry) : dateTime(entry.updated_at),
        entry.file ? bytes(entry.file.size) : t("folder"),
      ],
      canOpen: () => true,
      open: (entry) => this.#openEntry(entry),
      onSelect: () => this.#offerActions(),
      wayOut: () => (this.folder ? { place: t("home"), go: () => this.go([]) } : null),
      isDraggable: area.access.can("write"),
    });
    this.element = h("div", { class: "view files" }, this.#bar.element, this.list.element, this.#bar.footer);
    this.#adding = this.#addingTools();
    const layouts = h("div", { class: "switch", role: "group", "aria-label": t("layout") });
    layouts.append(...Object.values(this.#layouts));
    this.tools = [h("div", { class: "search" }, icon("search"), this.#search), layouts, this.#adding];
    this.#search.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = window.setTimeout(() => this.#find(this.#search.value.trim()), TYPING_PAUSE_MS);
    });
    this.list.element.addEventListener("keydown", (event) => this.#onShortcut(event));
    if (!area.access.can("add")) return;
    enableDragging(this.element, this.list, {
      folder: () => this.folder,
      move: (entries, folder) => area.actions.move(entries, folder),
      upload: (chosen, to) => area.uploading.add(chosen, to === this.folder ? this.#destination() : to),
    });
  }

  get folder() {
    return this.#trail.at(-1)?.id ?? null;
  }

  /** @param {"list" | "grid"} layout */
  set layout(layout) {
    this.list.rows.isGrid = layout === "grid";
    this.element.classList.toggle("tiled", layout === "grid");
    for (const [each, choice] of Object.entries(this.#layouts)) choice.ariaPressed = String(each === layout);
  }

  /**
   * Goes where the user asks.
   * @param {Folder[]} trail
   */
  go(trail = this.#trail) {
    const listed = this.#show(trail);
    this.#area.events.onMove({ view: "files", folder: this.folder });
    return listed;
  }

  /**
   * Goes where the page asks. The folders above are learnt meanwhile.
   * @param {string | null} folder
   */
  open(folder) {
    return Promise.all([this.#show(folder ? [{ id: folder, name: "…" }] : []), this.#retrace()]);
  }

  /** @param {boolean} [isUnasked] */
  async refresh(isUnasked) {
    await Promise.all([this.list.refresh(isUnasked), this.#retrace()]);
  }

  /** @param {import("../live.js").EventData} event */
  isTouchedBy({ type, entry, previous }) {
    if (!entry) return type === "area.removed";
    const folders = [entry.parent, Object(previous).parent];
    const isAbove = this.#trail.some(({ id }) => id === entry.id);
    return this.#query !== "" || folders.includes(this.folder) || isAbove;
  }

  /** @param {Folder[]} trail */
  #show(trail) {
    clearTimeout(this.#typing);
    this.#trail = trail;
    this.#search.value = "";
    return this.#find("");
  }

  /** Folders above may have been renamed or moved. If this one is gone, the list says so. */
  async #retrace() {
    const before = this.#trail;
    const trail = await trailTo(this.#area.client, this.folder).catch(() => before);
    /** @param {Folder[]} folders */
    const text = (folders) => JSON.stringify(folders, ["id", "name"]);
    if (before !== this.#trail || text(trail) === text(before)) return;
    this.#trail = trail;
    this.#showPlace();
    this.#offerActions();
  }

  #showPlace() {
    const [query, hadFocus] = [this.#query, this.element.matches(":focus-within")];
    const crumbs = breadcrumbs(query ? [] : this.#trail, (trail) => this.go(trail));
    const results = query && [icon("right"), h("span", { class: "results" }, t("results", { query }))];
    fill(this.#bar.crumbs, crumbs, results);
    this.list.headings = query ? [t("name"), t("folder"), t("size")] : this.#sortButtons();
    this.#adding.hidden = !this.#area.access.can("add", this.#trail);
    if (hadFocus) this.list.catchFocus();
  }

  /** @param {string} query empty for the folder itself */
  #find(query) {
    this.#query = query;
    this.#showPlace();
    const sort = /** @type {import("../../../client/index.js").Order} */ (this.#sort);
    const filter = query ? { search: query } : { parent: this.folder, sort };
    const whenEmpty = query
      ? notice("search", t("nothingFound"), t("nothingFoundText", { query }))
      : notice("folder", t("emptyFolder"), this.#adding.hidden ? undefined : t("emptyFolderText"));
    return this.list.load((limit) => this.#area.client.entries({ ...filter, limit, links: true }), whenEmpty);
  }

  /** The folder that new things go to. It ends a search, so that the user sees them arrive. */
  #destination() {
    if (this.#search.value) this.go();
    return this.folder;
  }

  /** @param {Entry} entry */
  #openEntry(entry) {
    const { actions, client } = this.#area;
    if (entry.file) actions.preview(entry, this.list.entries);
    else if (!this.#query) this.go([...this.#trail, entry]);
    else trailTo(client, entry.id).then((trail) => this.go(trail), (error) => actions.complain(error));
  }

  #sortButtons() {
    return Object.entries(SORTS).map(([key, column]) => {
      const arrow = this.#sort === key ? "up" : this.#sort === `-${key}` && "down";
      const onclick = () => {
        this.#sort = this.#sort === key ? `-${key}` : key;
        this.go();
        /** @type {HTMLElement} */ (this.element.querySelector(".sorted")).focus();
      };
      const name = t(arrow === "up" ? "sortedUp" : arrow ? "sortedDown" : "sortBy", { column: t(column) });
      const props = { type: "button", class: `link repeats ${arrow ? "sorted" : ""}`, "aria-label": name };
      return h("button", { ...props, onclick }, t(column), arrow && icon(arrow));
    });
  }

  /** @param {"list" | "grid"} layout */
  #chooseLayout(layout) {
    this.layout = layout;
    this.#area.events.onMove({ layout });
  }

  #addingTools() {
    const area = this.#area;
    /** @param {import("../upload/sources.js").Chosen} chosen */
    const take = (chosen) => area.uploading.add(chosen, this.#destination());
    const files = chooser({ multiple: true }, take);
    files.addEventListener("click", () => (files.accept = area.uploading.rules.accept.join()));
    const folder = chooser({ webkitdirectory: true }, take);
    const newFolder = () => area.actions.newFolder(this.#destination());
    const buttons = [
      button(t("newFolder"), newFolder, { icon: "new-folder", look: "compact" }),
      button(t("uploadFolder"), () => folder.click(), { icon: "folder-up", look: "compact" }),
      button(t("upload"), () => files.click(), { icon: "upload", look: "primary" }),
    ];
    return h("div", { class: "adding" }, buttons, files, folder);
  }

  /** A search does not know its results' folders, so there a right anywhere counts. */
  get #lineage() {
    return this.#query ? undefined : this.#trail;
  }

  #offerActions() {
    this.#bar.offer(this.list, offersIn(this.#area, this.list, this.#lineage));
  }

  /** @param {KeyboardEvent} event */
  #onShortcut(event) {
    const { actions, access } = this.#area;
    const focused = this.list.entries[this.list.rows.indexAt(event) ?? -1];
    if (!focused || event.repeat) return;
    const entries = this.list.selection.length > 0 ? this.list.selection : [focused];
    if (event.key === "F2" && access.can("write", this.#lineage)) actions.rename(focused);
    if (event.key === "Delete" && access.can("delete", this.#lineage)) actions.delete(entries);
  }
}
