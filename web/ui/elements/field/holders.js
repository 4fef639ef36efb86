// The two places where a field's files can be: in a record, or staged until a form is sent.

import { NO_RULES } from "../upload/rules.js";

/** @typedef {import("../types.js").Access} Access */
/** @typedef {import("../types.js").Rules} Rules */
/** @typedef {import("../types.js").StoredFile} StoredFile */
/** @typedef {import("../../shared/server.js").Transfer} Transfer */

export class RecordField {
  /** @type {StoredFile[]} */
  files = [];
  rules = NO_RULES;
  #access;
  #record;
  #field;

  /**
   * @param {Access} access
   * @param {string} record such as `job/42`
   * @param {string} field
   */
  constructor(access, record, field) {
    const [type, ...id] = record.split("/");
    this.#access = access;
    this.#record = access.tenant.record(type, id.join("/"));
    this.#field = field;
    this.canRemove = access.can("delete");
  }

  async load() {
    if (!this.#access.can("read")) return;
    const { fields } = await this.#record.get({ links: true });
    this.files = fields[this.#field]?.files ?? [];
    this.rules = fields[this.#field]?.rules ?? NO_RULES;
  }

  /** @param {Transfer} transfer */
  async add(transfer) {
    const file = await this.#record.attach(this.#field, transfer);
    this.files = [...(this.rules.max_files === 1 ? [] : this.files), file];
    // The file is saved, and must not count as failed for want of a thumbnail.
    await this.load().catch(() => {});
  }

  /** @param {StoredFile} file */
  async remove(file) {
    await this.content(file).delete();
    this.files = this.files.filter(({ id }) => id !== file.id);
  }

  /** @param {StoredFile} file */
  content({ id }) {
    return this.#record.file(id);
  }
}

export class StagedField {
  canRemove = true;
  /** @type {Set<string>} */
  #uploaded = new Set();
  #access;
  #slot;

  /**
   * @param {StoredFile[]} files what the page gave
   * @param {Access | null} access
   * @param {{type: string, field: string} | null} slot the field whose rules the server applies
   * @param {Rules} rules what the chooser offers, since a token cannot read a type's declaration
   */
  constructor(files, access = null, slot = null, rules = NO_RULES) {
    this.files = files;
    this.rules = rules;
    this.#access = access;
    this.#slot = slot;
  }

  /** The files that came from the page, and so outlast a change of token. */
  get given() {
    return this.files.filter(({ id }) => !this.#uploaded.has(id));
  }

  /** @param {Transfer} transfer */
  async add(transfer) {
    if (!this.#access) return;
    const { id, name, size, media_type } = await this.#access.tenant.stage(transfer, { ...this.#slot });
    if (this.rules.max_files === 1) for (const replaced of this.files) this.remove(replaced);
    this.#uploaded.add(id);
    this.files = [...this.files, { id, name, size, media_type }];
  }

  /** @param {StoredFile} file */
  remove(file) {
    this.files = this.files.filter(({ id }) => id !== file.id);
    // A failure is of no concern: an upload that nobody saves expires.
    if (this.#uploaded.has(file.id)) this.#access?.tenant.unstage(file.id).catch(() => {});
  }
}
