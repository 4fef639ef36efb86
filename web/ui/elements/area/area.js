import { fill, h } from "../../shared/dom.js";
import { button } from "../widgets.js";
import { t } from "../words.js";
import { Actions } from "./actions.js";
import { BinView } from "./bin-view.js";
import { FilesView } from "./files-view.js";
import { trailTo } from "./folders.js";
import { Toast } from "./toast.js";
import { Uploading } from "./uploading.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {{view: "files" | "bin", folder: string | null, layout: "list" | "grid"}} Position */

/** One area on show: its two views, and the messages that outlast a change of view. */
export class Area {
  element = h("div", { class: "area" });
  toast = new Toast(() => this.#view.list.catchFocus());
  #tools = h("div", { class: "tools" });
  #stage = h("div", { class: "views" });
  #tabs;
  #views;
  /** @type {Position["view"] | null} */
  #shown = null;

  /**
   * @param {import("../types.js").Access} access
   * @param {string} name
   * @param {import("../upload/queue.js").UploadQueue} queue
   * @param {{onChange: (detail: object) => void, onMove: (to: Partial<Position>) => void}} events
   */
  constructor(access, name, queue, events) {
    this.access = access;
    this.name = name;
    this.client = access.tenant.area(name);
    this.events = events;
    /** @type {Actions} */
    this.actions = new Actions(this);
    /** @type {Uploading} */
    this.uploading = new Uploading(this, queue);
    this.#views = { files: new FilesView(this), bin: new BinView(this) };
    /** @param {Position["view"]} view */
    const tab = (view) => {
      const choose = () => view !== this.#shown && (this.#switchTo(view).go(), events.onMove({ view }));
      return button(t(view), choose, { icon: view === "bin" ? "bin" : "folder", look: "quiet" });
    };
    this.#tabs = { files: tab("files"), bin: tab("bin") };
    const tabs = h("div", { class: "switch tabs", part: "views" }, Object.values(this.#tabs));
    tabs.hidden = access.isVisit;
    const toolbar = h("div", { class: "toolbar", part: "toolbar" }, tabs, this.#tools);
    this.element.append(toolbar, h("div", { class: "middle" }, this.#stage, this.toast.element));
  }

  get #view() {
    return this.#views[this.#shown ?? "files"];
  }

  /**
   * Goes where the page says.
   * @param {Position} position
   */
  async show({ view, folder, layout }) {
    const { files } = this.#views;
    const isNew = view !== this.#shown;
    files.layout = layout;
    if (isNew) this.#switchTo(view);
    const opensFolder = folder !== files.folder || (isNew && view === "files");
    await Promise.all([opensFolder && files.open(folder), isNew && view === "bin" && this.#view.go()]);
  }

  refresh() {
    return this.#view.refresh();
  }

  /** @type {import("../live.js").Notice} */
  notice(events) {
    return (!events || events.some((event) => this.#view.isTouchedBy(event))) && this.#view.refresh(true);
  }

  /** An upload has arrived. */
  receive() {
    this.uploading.count();
  }

  takeFocus() {
    this.#view.list.takeFocus();
  }

  /**
   * @param {string} action
   * @param {Entry[]} entries
   */
  async changed(action, entries) {
    this.events.onChange({ action, entries });
    await this.refresh();
    this.#view.list.catchFocus();
  }

  /** @param {Entry} entry */
  async reveal(entry) {
    const trail = await trailTo(this.client, entry.parent);
    this.#switchTo("files");
    await this.#views.files.go(trail);
    await this.#views.files.list.point(entry);
  }

  /** @param {Position["view"]} name */
  #switchTo(name) {
    this.#shown = name;
    for (const [each, tab] of Object.entries(this.#tabs)) tab.ariaPressed = String(each === name);
    fill(this.#tools, this.#view.tools);
    fill(this.#stage, this.#view.element);
    return this.#view;
  }
}
