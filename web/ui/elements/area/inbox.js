import { Field } from "../field/field.js";
import { NO_RULES } from "../upload/rules.js";

/** An area to a token that cannot read it: a place to hand files in. */
export class Inbox {
  /** @type {import("../types.js").StoredFile[]} */
  files = [];
  rules = NO_RULES;
  knowsOnlyOwn = true;
  #name;
  #field;

  /**
   * @param {import("../types.js").Access} access
   * @param {string} name
   * @param {import("../upload/queue.js").UploadQueue} queue
   */
  constructor(access, name, queue) {
    this.#name = name;
    /** @type {Field} */
    this.#field = new Field(access, this, queue);
    this.element = this.#field.element;
  }

  /** @type {import("../field/field.js").Holder["send"]} */
  send(job, tenant, path) {
    return tenant.area(this.#name).upload(job.finalTransfer, { path: path.join("/") || undefined });
  }

  /** @param {import("../types.js").Entry} entry */
  receive({ file }) {
    if (file) this.files = [...this.files, file];
    this.#field.render();
  }

  takeFocus() {
    this.#field.takeFocus();
  }
}
