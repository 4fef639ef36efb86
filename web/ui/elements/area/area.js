import { fill, h } from "../../shared/dom.js";
import { count } from "../../shared/format.js";
import { UploadQueue } from "../upload/queue.js";
import { NO_RULES } from "../upload/rules.js";
import { button } from "../widgets.js";
import { Actions } from "./actions.js";
import { BinView } from "./bin-view.js";
import { FilesView } from "./files-view.js";
import { createPath, trailTo } from "./folders.js";
import { Toast } from "./toast.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {"files" | "bin"} ViewName */

const UPLOADS_AT_ONCE = 3;
const REFRESH_EVERY_MS = 400;

/** One area on show: its two views, and the uploads and messages that outlast a change of view. */
export class Area {
  element = h("div", { class: "area" });
  toast = new Toast(() => this.#view.list.catchFocus());
  /** They arrive after the first rows. Until then, only the server applies them. */
  rules = NO_RULES;
  #tools = h("div", { class: "tools" });
  #stage = h("div", { class: "views" });
  #tabs;
  #views;
  /** @type {ViewName | null} */
  #shown = null;
  #queue;
  #arrived = 0;
  #refreshTimer = 0;
  #events;

  /**
   * @param {import("../types.js").Access} access
   * @param {import("../types.js").AreaClient} client
   * @param {{onChange: (detail: object) => void, onView: (view: ViewName) => void}} events
   */
  constructor(access, client, events) {
    this.can = access.can;
    this.isVisit = access.isVisit;
    this.client = client;
    this.#events = events;
    /** @type {Actions} */
    this.actions = new Actions({
      host: this.element,
      client,
      access,
      toast: this.toast,
      changed: (action, entries) => this.#changed(action, entries),
      reveal: (entry) => this.#reveal(entry).catch((error) => this.actions.complain(error)),
    });
    this.#queue = new UploadQueue(access, {
      atOnce: UPLOADS_AT_ONCE,
      rules: () => this.rules,
      onChange: () => this.#reportUploads(),
      onLeave: () => this.#view.list.takeFocus(),
    });
    this.#views = { files: new FilesView(this), bin: new BinView(this) };
    this.#tabs = {
      files: button("Files", () => events.onView("files"), { icon: "folder", look: "quiet" }),
      bin: button("Bin", () => events.onView("bin"), { icon: "bin", look: "quiet" }),
    };
    const tabs = h("div", { class: "switch tabs", part: "views" }, Object.values(this.#tabs));
    tabs.hidden = access.isVisit;
    const toolbar = h("div", { class: "toolbar", part: "toolbar" }, tabs, this.#tools);
    const middle = h("div", { class: "middle" }, this.#stage, this.toast.element);
    this.element.append(toolbar, middle, this.#queue.element);
  }

  get #view() {
    return this.#views[this.#shown ?? "files"];
  }

  /** @param {ViewName} name */
  async show(name) {
    if (name === this.#shown) return;
    this.#shown = name;
    for (const [each, tab] of Object.entries(this.#tabs)) tab.ariaPressed = String(each === name);
    fill(this.#tools, this.#view.tools);
    fill(this.#stage, this.#view.element);
    await this.#view.go();
  }

  refresh() {
    return this.#view.list.refresh();
  }

  /**
   * @param {import("../upload/sources.js").Chosen | Promise<import("../upload/sources.js").Chosen>} chosen
   * @param {string | null} parent
   */
  async upload(chosen, parent) {
    try {
      const { files, emptyFolders } = await chosen;
      this.#queue.add(files.map(({ file, path }) => ({ file, send: (it) => this.#send(it, parent, path) })));
      for (const path of emptyFolders) await createPath(this.client, parent, path);
      if (emptyFolders.length > 0) await this.#changed("create", []);
    } catch (error) {
      this.actions.complain(error);
    }
  }

  /**
   * @param {import("../../shared/server.js").Transfer} transfer
   * @param {string | null} parent
   * @param {string[]} path
   */
  async #send(transfer, parent, path) {
    const entry = await this.client.upload(transfer, { parent, path: path.join("/") || undefined });
    this.#events.onChange({ action: "upload", entries: [entry] });
    this.#arrived += 1;
    this.#refreshTimer ||= window.setTimeout(async () => {
      await this.refresh();
      this.#refreshTimer = 0;
    }, REFRESH_EVERY_MS);
  }

  #reportUploads() {
    if (this.#queue.isRunning || this.#arrived === 0) return;
    clearTimeout(this.#refreshTimer);
    this.#refreshTimer = 0;
    this.refresh();
    // It must not take the place of an offer to undo.
    if (!this.toast.isWaiting) this.toast.show(`Uploaded ${count(this.#arrived, "file")}.`);
    this.#arrived = 0;
  }

  /**
   * @param {string} action
   * @param {Entry[]} entries
   */
  async #changed(action, entries) {
    this.#events.onChange({ action, entries });
    await this.refresh();
    this.#view.list.catchFocus();
  }

  /** @param {Entry} entry */
  async #reveal(entry) {
    const trail = await trailTo(this.client, entry.parent);
    this.#events.onView("files");
    await this.#views.files.go(trail);
    await this.#views.files.list.point(entry);
  }
}
