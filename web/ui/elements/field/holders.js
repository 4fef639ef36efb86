// The two places where a field's files can be: in a record, or staged until a form is sent.

import { resolve, withQuery } from "../../shared/api.js";
import { NO_RULES } from "../upload/rules.js";
import { discardUpload } from "../upload/transfer.js";

/** @typedef {import("../types.js").Access} Access */
/** @typedef {import("../types.js").Rules} Rules */
/** @typedef {import("../types.js").StoredFile} StoredFile */
/** @typedef {import("../upload/transfer.js").Transfer} Transfer */

export class RecordField {
  /** @type {StoredFile[]} */
  files = [];
  rules = NO_RULES;
  #access;
  #type;
  #path;
  #field;

  /**
   * @param {Access} access
   * @param {string} record such as `job/42`
   * @param {string} field
   */
  constructor(access, record, field) {
    const [type, ...id] = record.split("/");
    this.#access = access;
    this.#type = type;
    this.#path = `${access.tenantPath}/records/${[type, id.join("/")].map(encodeURIComponent).join("/")}`;
    this.#field = field;
    this.canRemove = access.can("delete");
  }

  async load() {
    if (!this.#access.can("read")) return;
    const { fields } = await this.#access.api.json("GET", `${this.#path}?links=true`);
    this.files = fields[this.#field]?.files ?? [];
    this.rules = fields[this.#field]?.rules ?? NO_RULES;
  }

  /** @param {Transfer} transfer */
  async add(transfer) {
    const [files, field] = [`${this.#path}/files`, this.#field];
    const upload = transfer.isLarge && (await transfer.stage({ type: this.#type, field }));
    const { items } = upload
      ? await this.#access.api.json("POST", withQuery(files, { field, upload }), undefined, transfer.once)
      : await transfer.post(files, { field });
    this.files = [...(this.rules.max_files === 1 ? [] : this.files), ...items];
    // The file is saved, and must not count as failed for want of a thumbnail.
    await this.load().catch(() => {});
  }

  /** @param {StoredFile} file */
  async remove(file) {
    await this.#access.api.json("DELETE", `${this.#path}/files/${file.id}`);
    this.files = this.files.filter(({ id }) => id !== file.id);
  }

  /**
   * @param {StoredFile} file
   * @param {import("../types.js").LinkOptions} options
   */
  async link({ id }, options) {
    return resolve((await this.#access.api.json("POST", `${this.#path}/files/${id}/links`, options)).url);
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
    const id = await transfer.stage(this.#slot ?? {});
    if (this.rules.max_files === 1) for (const replaced of this.files) this.remove(replaced);
    const { name, size, type } = transfer.file;
    this.#uploaded.add(id);
    this.files = [...this.files, { id, name, size, media_type: type }];
  }

  /** @param {StoredFile} file */
  remove(file) {
    this.files = this.files.filter(({ id }) => id !== file.id);
    if (this.#access && this.#uploaded.has(file.id)) discardUpload(this.#access, file.id);
  }
}
