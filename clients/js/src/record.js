import { Content, Item, archiveOf } from "./content.js";
import { newIdempotencyKey } from "./retry.js";
import { send } from "./transfer.js";

/** @import { Route } from "./route.js" */
/** @import { FileData, Metadata, Reading, RecordData, Removal, Save, SendOptions } from "./types.js" */
/** @import { Source, WriteOptions } from "./types.js" */

/** One of the application's objects, with files in named fields. */
export class AttacheRecord {
  #route;
  #uploads;
  #type;

  /**
   * @param {Route} tenant
   * @param {string} type
   * @param {string | number} id
   */
  constructor(tenant, type, id) {
    this.#route = tenant.at("records", type, id);
    this.#uploads = tenant.at("uploads");
    this.#type = type;
  }

  /**
   * @param {Reading} [options]
   * @returns {Promise<RecordData>}
   */
  get({ signal, ...query } = {}) {
    return this.#route.json("GET", { query, signal });
  }

  /**
   * @param {string} field
   * @param {Source} source
   * @param {SendOptions} [options]
   * @returns {Promise<FileData>}
   */
  async attach(field, source, options = {}) {
    const place = { route: this.#route.at("files"), query: { field }, slot: { type: this.#type, field } };
    return (await send(source, { ...place, uploads: this.#uploads }, options)).items[0];
  }

  /**
   * Changes the data and the files in one transaction.
   * @param {Save} change
   * @param {WriteOptions} [options]
   * @returns {Promise<RecordData>}
   */
  save(change, { idempotencyKey = newIdempotencyKey(), ifMatch, signal } = {}) {
    return this.#route.json("PATCH", { json: change, idempotencyKey, ifMatch, signal });
  }

  /** @param {Removal} [options] */
  async delete({ permanent, ifMatch } = {}) {
    await this.#route.json("DELETE", { query: { permanent }, ifMatch });
  }

  /**
   * The field's first file.
   * @param {string} name
   */
  field(name) {
    return new Content(this.#route.at("fields", name));
  }

  /**
   * @param {string} id
   * @returns {Item<FileData, {name?: string, metadata?: Metadata | null}>}
   */
  file(id) {
    return new Item(this.#route.at("files", id));
  }

  /** All of its files as a ZIP. */
  archive() {
    return archiveOf(this.#route);
  }
}
