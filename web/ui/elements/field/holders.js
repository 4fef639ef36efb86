// The two places where a field's files can be: in a record, or staged until a form is sent.

import { AttacheError } from "../../shared/server.js";
import { NO_RULES } from "../upload/rules.js";

/** @typedef {import("../types.js").Access} Access */
/** @typedef {import("../types.js").Rules} Rules */
/** @typedef {import("../types.js").StoredFile} StoredFile */
/** @typedef {import("../upload/queue.js").Job} Job */
/** @typedef {import("../../../client/index.js").Tenant} Tenant */

/** @param {unknown} error */
function unlessGone(error) {
  if (!(error instanceof AttacheError && error.status === 404)) throw error;
}

/**
 * @param {Tenant} tenant
 * @param {{type: string, field: string}} slot
 */
export async function declaredRules(tenant, { type, field }) {
  // Without them, the server still refuses what breaks them, and says why.
  return tenant.rules(type, field).catch(() => NO_RULES);
}

export class RecordField {
  /** @type {StoredFile[]} */
  files = [];
  rules = NO_RULES;
  #access;
  #slot;
  #id;
  #loads = 0;

  /**
   * @param {Access} access
   * @param {string} record such as `job/42`
   * @param {string} field
   */
  constructor(access, record, field) {
    const [type, ...id] = record.split("/");
    this.#access = access;
    this.#slot = { type, field };
    this.#id = id.join("/");
    this.canRemove = access.can("delete");
    this.knowsOnlyOwn = !access.can("read");
  }

  async load() {
    const { tenant } = this.#access;
    if (this.knowsOnlyOwn) return void (this.rules = await declaredRules(tenant, this.#slot));
    const load = ++this.#loads;
    const { fields } = await this.#record(tenant).get({ links: true });
    if (load !== this.#loads) return;
    this.files = fields[this.#slot.field]?.files ?? [];
    this.rules = fields[this.#slot.field]?.rules ?? NO_RULES;
  }

  /**
   * @param {Job} job
   * @param {Tenant} tenant
   */
  send(job, tenant) {
    return job.stageAndSave(tenant, this.#slot, (upload, options) => {
      return this.#record(tenant).attach(this.#slot.field, upload, options);
    });
  }

  /** @param {StoredFile} file one that was sent, perhaps by an element before this one */
  receive(file) {
    this.#loads += 1;
    const others = this.rules.max_files === 1 ? [] : this.files.filter(({ id }) => id !== file.id);
    this.files = [...others, file];
  }

  /** @param {StoredFile} file */
  async remove(file) {
    await this.content(file).delete().catch(unlessGone);
    this.#loads += 1;
    this.files = this.files.filter(({ id }) => id !== file.id);
  }

  /** @param {StoredFile} file */
  content({ id }) {
    return this.#record(this.#access.tenant).file(id);
  }

  /** @param {Tenant} tenant */
  #record(tenant) {
    return tenant.record(this.#slot.type, this.#id);
  }
}

/** A form's files. It lasts as long as its element, whatever becomes of the token. */
export class StagedField {
  canRemove = true;
  /** @type {StoredFile[]} */
  files = [];
  /** What a reset returns to. @type {StoredFile[]} */
  initial = [];
  rules = NO_RULES;
  /** The field whose rules the server applies. @type {{type: string, field: string} | null} */
  slot = null;
  /** @type {Map<string, {file: StoredFile, tenant: Tenant}>} */
  #uploaded = new Map();
  /** Uploads that the page has named, and so may be saving or may name again. @type {Set<string>} */
  #claimed = new Set();

  /** @param {() => void} onArrival */
  constructor(onArrival) {
    this.onArrival = onArrival;
  }

  /** @param {StoredFile[]} files */
  give(files) {
    this.initial = [...files];
    this.files = [...files];
    for (const { id } of files) this.#claimed.add(id);
  }

  /** @param {string} id */
  find(id) {
    return [...this.files, ...this.initial].find((file) => file.id === id) ?? this.#uploaded.get(id)?.file;
  }

  /** Only its uploader can save an upload, so another user's are of no use. */
  dropUploads() {
    this.files = this.files.filter(({ id }) => !this.#uploaded.has(id));
    this.initial = this.initial.filter(({ id }) => !this.#uploaded.has(id));
    this.#uploaded.clear();
  }

  /**
   * @param {Job} job
   * @param {Tenant} tenant
   */
  async send(job, tenant) {
    const { id, name, size, media_type } = await tenant.stage(job.transfer, { ...this.slot });
    const file = { id, name, size, media_type };
    if (this.rules.max_files === 1) for (const replaced of this.files) this.remove(replaced);
    this.#uploaded.set(id, { file, tenant });
    this.files = [...this.files, file];
  }

  /** @param {StoredFile} file */
  remove({ id }) {
    this.files = this.files.filter((file) => file.id !== id);
    // A failure is of no concern: an upload that nobody saves expires.
    if (!this.#claimed.has(id)) this.#uploaded.get(id)?.tenant.unstage(id).catch(() => {});
  }
}
