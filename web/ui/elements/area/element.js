import { fill } from "../../shared/dom.js";
import { BASE_ATTRIBUTES, BaseElement } from "../base-element.js";
import { reflect } from "../properties.js";
import { areaStyles } from "../styles/area.js";
import { commonStyles } from "../styles/common.js";
import { fieldStyles } from "../styles/field.js";
import { overlayStyles } from "../styles/overlays.js";
import { UploadQueue } from "../upload/queue.js";
import { Area } from "./area.js";
import { Inbox } from "./inbox.js";

/** @typedef {import("../types.js").Entry} Entry */

const STYLES = [commonStyles, overlayStyles, areaStyles];
/** They follow the user, and change nothing but what is on show. */
const VIEW_ATTRIBUTES = ["view", "folder", "layout"];
const UPLOADS_AT_ONCE = 3;

/** `<attache-area>`: the files and the bin of one area, or only a place to hand files in. */
export class AreaElement extends BaseElement {
  static observedAttributes = [...BASE_ATTRIBUTES, ...VIEW_ATTRIBUTES, "area", "token"];
  static {
    reflect(this, { texts: [...BASE_ATTRIBUTES, ...VIEW_ATTRIBUTES, "area"] });
  }

  /** @type {Area | Inbox | null} */
  #shown = null;
  /** Where and as whom the user walked to `folder`. Null if the page set it. @type {string | null} */
  #walkedIn = null;
  #isFollowingUser = false;

  constructor() {
    super(STYLES, {
      target: () => (this.getAttribute("area") ? { place: `areas/${this.getAttribute("area")}` } : null),
      build: (access, replaced) => this.#build(access, replaced),
      uploads: {
        onChange: (queue) => queue === this.uploads.current && this.#area?.uploading.report(),
        onArrival: (queue, entry) => this.#onArrival(queue, entry),
        onLeave: () => this.#shown?.takeFocus(),
      },
    });
  }

  /** @type {BaseElement["attributeChangedCallback"]} */
  attributeChangedCallback(name, before, value) {
    if (!VIEW_ATTRIBUTES.includes(name)) return super.attributeChangedCallback(name, before, value);
    if (this.#isFollowingUser || (value || "") === (before || "")) return;
    if (name === "folder") this.#walkedIn = null;
    if (name !== "layout") this.closeDialogs();
    this.#area?.show(this.#position);
  }

  /** Shows what has changed elsewhere. */
  async refresh() {
    await this.#area?.refresh();
  }

  get #area() {
    return this.#shown instanceof Area ? this.#shown : null;
  }

  /** @returns {import("./area.js").Position} */
  get #position() {
    return {
      view: this.getAttribute("view") === "bin" ? "bin" : "files",
      folder: this.getAttribute("folder") || null,
      layout: this.getAttribute("layout") === "grid" ? "grid" : "list",
    };
  }

  /** @param {Record<string, string | null>} attributes */
  #follow(attributes) {
    this.#isFollowingUser = true;
    for (const [name, value] of Object.entries(attributes)) Reflect.set(this, name, value);
    this.#isFollowingUser = false;
  }

  /**
   * @param {import("../types.js").Access} access
   * @param {AbortSignal} replaced
   */
  async #build(access, replaced) {
    const name = this.getAttribute("area") ?? "";
    const queue = UploadQueue.at(access, { area: name }, UPLOADS_AT_ONCE);
    const isInbox = access.can("add") && !access.can("read");
    if (this.shadowRoot) this.shadowRoot.adoptedStyleSheets = isInbox ? [commonStyles, fieldStyles] : STYLES;
    replaced.addEventListener("abort", () => (this.#shown = null));
    this.uploads.show(queue, access.session.user);
    if (isInbox) {
      this.#shown = new Inbox(access, name, queue);
      return fill(this.content, this.#shown.element);
    }
    const here = JSON.stringify([queue.place, access.session.identity]);
    if (this.#walkedIn && this.#walkedIn !== here) this.#follow({ folder: null });
    const area = new Area(access, name, queue, {
      onChange: (detail) => this.announce("change", { ...detail, ...queue.place }),
      onMove: (to) => {
        if (replaced.aborted) return;
        const before = this.#position;
        this.#follow(to);
        const { view, folder } = this.#position;
        if (folder !== before.folder) this.#walkedIn = here;
        if (view !== before.view || folder !== before.folder) this.announce("navigate", { view, folder });
      },
    });
    this.#shown = area;
    fill(this.content, area.element);
    this.watchChanges(access, `areas/${name}`, (events) => area.notice(events));
    await area.show(this.#position);
    await area.uploading.learnRules();
  }

  /**
   * @param {UploadQueue} queue
   * @param {Entry | null} entry null if it was skipped
   */
  #onArrival(queue, entry) {
    if (!entry) return;
    if (queue === this.uploads.current) this.#shown?.receive(entry);
    this.announce("change", { action: "upload", entries: [entry], ...queue.place });
  }
}
