import { BaseElement } from "../base-element.js";
import { Field } from "../field/field.js";
import { areaStyles } from "../styles/area.js";
import { commonStyles } from "../styles/common.js";
import { fieldStyles } from "../styles/field.js";
import { overlayStyles } from "../styles/overlays.js";
import { Area } from "./area.js";
import { Inbox } from "./inbox.js";

const STYLES = [commonStyles, overlayStyles, areaStyles];

/** `<attache-area>`: the files and the bin of one area, or only a place to hand files in. */
export class AreaElement extends BaseElement {
  static observedAttributes = ["tenant", "area", "token", "token-url", "view"];
  /** @type {Area | null} */
  #area = null;

  constructor() {
    super(STYLES, {
      target: () => [this.requiredAttribute("area")],
      build: (access, replaced) => this.#build(access, replaced),
    });
  }

  /** @type {BaseElement["attributeChangedCallback"]} */
  attributeChangedCallback(name, before, value) {
    if (name === "view") this.#area?.show(this.#view);
    else super.attributeChangedCallback(name, before, value);
  }

  /** Shows what has changed elsewhere. */
  async refresh() {
    await this.#area?.refresh();
  }

  get #view() {
    return this.getAttribute("view") === "bin" ? "bin" : "files";
  }

  /**
   * @param {import("../types.js").Access} access
   * @param {AbortSignal} replaced
   */
  async #build(access, replaced) {
    const client = access.tenant.area(this.requiredAttribute("area"));
    const isInbox = access.can("add") && !access.can("read");
    if (this.shadowRoot) this.shadowRoot.adoptedStyleSheets = isInbox ? [commonStyles, fieldStyles] : STYLES;
    if (isInbox) {
      const inbox = new Inbox(client, (entries) => this.announceChange({ action: "upload", entries }));
      return this.frame.replaceChildren(new Field(access, inbox).element);
    }
    const area = new Area(access, client, {
      onChange: (detail) => this.announceChange(detail),
      onView: (view) => this.setAttribute("view", view),
    });
    this.#area = area;
    replaced.addEventListener("abort", () => (this.#area = null));
    this.frame.replaceChildren(area.element);
    await area.show(this.#view);
    area.rules = (await client.get()).rules;
  }
}
