import { fill, h } from "../../shared/dom.js";
import { AttacheError } from "../../shared/server.js";
import { button, failure, loading, notice, picture } from "../widgets.js";
import { t } from "../words.js";
import { Pages } from "./pages.js";
import { VirtualList } from "./virtual-list.js";

/** @typedef {import("../types.js").Entry} Entry */

/** The next page is fetched this many entries before the end comes into sight. */
const LOOK_AHEAD = 50;

/**
 * @typedef {object} Behaviour
 * @property {(entry: Entry) => import("../../shared/dom.js").Child[]} details The cells after the name.
 * @property {(entry: Entry) => boolean} canOpen
 * @property {(entry: Entry) => void} open
 * @property {() => void} onSelect
 * @property {() => {place: string, go: () => void} | null} wayOut Where to go if the folder is gone.
 * @property {boolean} [isDraggable]
 */

/** Entries that are fetched as they come into sight, with a selection. */
export class EntryList {
  /** @type {VirtualList<Entry>} */
  rows = new VirtualList({
    key: ({ id, name, updated_at, path, file }) => JSON.stringify([id, name, updated_at, path, file?.id]),
    render: (entry) => this.#render(entry),
    update: (node, { id }) => {
      node.classList.toggle("selected", this.#selected.has(id));
      /** @type {HTMLInputElement} */ (node.querySelector("input")).checked = this.#selected.has(id);
    },
    onReach: (index) => this.#fetchAhead(index),
  });
  #selectAll = h("input", { type: "checkbox", "aria-label": t("selectAll") });
  #headings = h("div", { class: "headings" });
  #state = h("div", { class: "state" });
  element = h(
    "div",
    { class: "entries", tabindex: -1 },
    h("div", { class: "columns" }, h("label", { class: "check" }, this.#selectAll), this.#headings),
    h("div", { class: "body" }, this.rows.element, this.#state),
  );
  /** @type {Pages | null} */
  #pages = null;
  #whenEmpty = /** @type {Node | null} */ (null);
  /** Counts loads, so that a late answer to an earlier one is dropped. */
  #generation = 0;
  #isFetchingAhead = false;
  /** @type {Set<string>} */
  #selected = new Set();
  /** Where a range that is selected with Shift starts. */
  #anchor = 0;
  #behaviour;

  /** @param {Behaviour} behaviour */
  constructor(behaviour) {
    this.#behaviour = behaviour;
    this.#selectAll.onchange = () => (this.#selectAll.checked ? this.#selectEverything() : this.select([]));
    this.rows.element.addEventListener("click", (event) => this.#onClick(event));
    this.rows.element.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.select([]);
      if (event.key !== "a" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.#selectEverything();
    });
  }

  get entries() {
    return this.#pages?.entries ?? [];
  }

  get selection() {
    return this.entries.filter(({ id }) => this.#selected.has(id));
  }

  get isAllSelected() {
    return Boolean(this.#pages?.isComplete) && this.#selected.size === this.entries.length;
  }

  /** @param {(Node | string)[]} headings the name's, then one for each detail */
  set headings([name, ...details]) {
    const cells = details.map((heading) => h("span", null, heading));
    fill(this.#headings, h("span", { class: "name" }, name), h("div", { class: "details" }, cells));
  }

  /**
   * Shows another list.
   * @param {import("./pages.js").List} list
   * @param {Node} whenEmpty
   */
  load(list, whenEmpty) {
    this.#pages = new Pages(list);
    this.#whenEmpty = whenEmpty;
    this.#anchor = 0;
    this.rows.rewind();
    this.#show();
    fill(this.#state, loading());
    return this.refresh();
  }

  /**
   * Fetches again what has been fetched, and keeps the place and the selection.
   * @param {boolean} [isUnasked] Then a passing failure leaves the rows as they are.
   */
  async refresh(isUnasked) {
    if (!this.#pages) return;
    const generation = ++this.#generation;
    const fresh = new Pages(this.#pages.list);
    // More may be fetched meanwhile, and new entries push the last ones further down.
    const wanted = () => Math.max(1, this.entries.length + (this.#selected.size > 0 ? LOOK_AHEAD : 0));
    try {
      while (!fresh.isComplete && fresh.entries.length < wanted()) await fresh.reach(wanted());
      if (generation !== this.#generation) return;
      this.#pages = fresh;
      this.#show();
    } catch (error) {
      if (generation === this.#generation) this.#fail(error, isUnasked && this.entries.length > 0);
    }
  }

  /** @param {{id: string}[]} entries */
  select(entries) {
    const wanted = new Set(entries.map(({ id }) => id));
    this.#selected = new Set(this.entries.map(({ id }) => id).filter((id) => wanted.has(id)));
    this.#selectAll.disabled = this.entries.length === 0;
    this.#selectAll.checked = this.#selected.size > 0 && this.isAllSelected;
    this.#selectAll.indeterminate = this.#selected.size > 0 && !this.isAllSelected;
    this.rows.paint();
    this.#behaviour.onSelect();
  }

  /**
   * Selects an entry and scrolls to it.
   * @param {Entry} entry
   */
  async point(entry) {
    const find = () => this.entries.findIndex(({ id }) => id === entry.id);
    while (find() < 0 && !this.#pages?.isComplete) {
      if (!(await this.#reach(this.entries.length + 1))) return;
    }
    this.select([entry]);
    this.rows.reveal(find());
    this.rows.focus();
  }

  /** Takes the focus if the control that had it is gone. */
  catchFocus() {
    if (document.activeElement !== document.body && !this.element.matches(":focus")) return;
    this.takeFocus();
  }

  takeFocus() {
    this.element.focus({ preventScroll: true });
    this.rows.focus();
  }

  #show() {
    const hadFocus = this.element.matches(":focus-within");
    const isComplete = this.#pages?.isComplete ?? false;
    fill(this.#state, isComplete && this.entries.length === 0 && this.#whenEmpty);
    this.rows.show(this.entries, isComplete);
    this.select(this.selection);
    if (hadFocus) this.catchFocus();
  }

  /**
   * @param {unknown} error
   * @param {boolean} [mayPass]
   */
  #fail(error, mayPass) {
    const wayOut = error instanceof AttacheError && error.status === 404 && this.#behaviour.wayOut();
    if (!wayOut) return void (mayPass || fill(this.#state, failure(error, () => this.refresh())));
    this.#pages &&= new Pages(this.#pages.list);
    this.#show();
    const gone = notice("folder", t("folderGone"), t("folderGoneText"));
    gone.append(button(t("goTo", { place: wayOut.place }), wayOut.go));
    fill(this.#state, gone);
  }

  /**
   * @param {number} wanted
   * @returns {Promise<boolean>} whether that many, or all, are now on show
   */
  async #reach(wanted) {
    const pages = this.#pages;
    try {
      await pages?.reach(wanted);
    } catch (error) {
      if (pages === this.#pages) this.#fail(error);
      return false;
    }
    if (!pages || pages.list !== this.#pages?.list) return false;
    // A refresh has come between.
    if (pages !== this.#pages) return this.#reach(wanted);
    this.#show();
    return true;
  }

  /** @param {number} index */
  async #fetchAhead(index) {
    const { length } = this.entries;
    const isDue = length > 0 && index + LOOK_AHEAD > length && !this.#pages?.isComplete;
    if (!isDue || this.#isFetchingAhead || this.#state.hasChildNodes()) return;
    this.#isFetchingAhead = true;
    await this.#reach(length + 1);
    this.#isFetchingAhead = false;
    this.rows.paint();
  }

  async #selectEverything() {
    if (this.#pages?.isComplete || (await this.#reach(Infinity))) this.select(this.entries);
  }

  /** @param {MouseEvent} event */
  #onClick(event) {
    const index = this.rows.indexAt(event);
    const target = /** @type {Element} */ (event.target);
    // A click on the label comes again as one on its checkbox.
    if (index === null || target.matches("label")) return;
    const entry = this.entries[index];
    const isOpening = target.closest("button, .picture") && this.#behaviour.canOpen(entry);
    if (event.shiftKey) {
      const range = this.entries.slice(Math.min(index, this.#anchor), Math.max(index, this.#anchor) + 1);
      return this.select([...this.selection, ...range]);
    }
    if (isOpening && !event.ctrlKey && !event.metaKey) return this.#behaviour.open(entry);
    this.#anchor = index;
    const others = this.selection.filter((selected) => selected !== entry);
    this.select(this.#selected.has(entry.id) ? others : [...others, entry]);
  }

  /** @param {Entry} entry */
  #render(entry) {
    const { details, canOpen, isDraggable } = this.#behaviour;
    const checkbox = h("input", { type: "checkbox", "aria-label": t("select", { name: entry.name }) });
    const name = canOpen(entry) ? h("button", { type: "button", class: "link" }, entry.name) : entry.name;
    const cells = details(entry).map((text) => h("span", { title: typeof text === "string" && text }, text));
    return h(
      "div",
      { class: "item", role: "listitem", draggable: isDraggable && "true" },
      h("label", { class: "check" }, checkbox),
      picture(entry.file),
      h("span", { class: "name", title: entry.name }, name),
      h("div", { class: "details" }, cells),
    );
  }
}
