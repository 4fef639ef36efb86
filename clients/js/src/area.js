import { Content, Item, archiveOf } from "./content.js";
import { Listing } from "./listing.js";
import { newIdempotencyKey } from "./retry.js";
import { send } from "./transfer.js";

/** @import { Route } from "./route.js" */
/** @import { AreaData, EntryData, EntryQuery, ListOptions, Metadata, Placement } from "./types.js" */
/** @import { Reading, SendOptions, Source, VersionData, WriteOptions } from "./types.js" */

/** A tree of folders and documents, with a bin. A null parent is its root. */
export class Area {
  #route;
  #uploads;

  /**
   * @param {Route} tenant
   * @param {string} name
   */
  constructor(tenant, name) {
    this.#route = tenant.at("areas", name);
    this.#uploads = tenant.at("uploads");
  }

  /** @returns {Promise<AreaData>} */
  get() {
    return this.#route.json("GET");
  }

  /** @param {{permanent?: boolean}} [query] */
  async delete(query) {
    await this.#route.json("DELETE", { query });
  }

  /**
   * @param {Source} source
   * @param {SendOptions & Placement} [options]
   * @returns {Promise<EntryData>}
   */
  async upload(source, { parent, path, on_conflict, ...options } = {}) {
    const place = { route: this.#route.at("documents"), query: { parent, path, on_conflict } };
    return (await send(source, { ...place, uploads: this.#uploads }, options)).items[0];
  }

  /**
   * @param {string} name
   * @param {{parent?: string | null, metadata?: Metadata}} [options]
   * @returns {Promise<EntryData>}
   */
  createFolder(name, options) {
    return this.#route.at("folders").json("POST", { json: { name, ...options } });
  }

  /**
   * @param {EntryQuery} [query]
   * @returns {Listing<EntryData>}
   */
  entries(query) {
    return new Listing(this.#route.at("entries"), query);
  }

  /**
   * @param {string} path such as `plans/2026/site.pdf`
   * @param {Reading} [options]
   * @returns {Promise<EntryData>}
   */
  async at(path, { signal, ...query } = {}) {
    return this.#route.at("paths", ...path.split("/").filter(Boolean)).json("GET", { query, signal });
  }

  /** @param {string} id */
  entry(id) {
    return new Entry(this.#route.at("entries", id), this.#uploads);
  }

  /**
   * One action on many entries: all of them or none.
   * @param {"move" | "copy" | "bin" | "restore" | "purge"} action
   * @param {string[]} entries
   * @param {{parent?: string | null} & Omit<WriteOptions, "ifMatch">} [options]
   * @returns {Promise<EntryData[]>}
   */
  async batch(action, entries, { parent, idempotencyKey = newIdempotencyKey(), signal } = {}) {
    // The server remembers only a copy. Any other action would be refused the second time, or done twice.
    const once = action === "copy" ? { idempotencyKey } : {};
    const json = { action, entries, parent };
    return (await this.#route.at("batch").json("POST", { json, signal, ...once })).items;
  }

  /**
   * @param {ListOptions & Reading & {parent?: string | null}} [query]
   * @returns {Listing<EntryData>}
   */
  bin(query) {
    return new Listing(this.#route.at("bin"), query);
  }

  /**
   * @param {string} id
   * @param {{parent?: string | null}} [options]
   * @returns {Promise<EntryData & {restored_to_root: boolean}>}
   */
  async restore(id, options = {}) {
    return this.#route.at("bin", id, "restore").json("POST", { json: options });
  }

  /**
   * @param {string} id
   * @param {{permanent?: boolean}} [query]
   */
  async purge(id, query) {
    await this.#route.at("bin", id).json("DELETE", { query });
  }

  /** @param {{permanent?: boolean}} [query] */
  async emptyBin(query) {
    await this.#route.at("bin").json("DELETE", { query });
  }

  /**
   * A ZIP of these entries, or without a list of the whole area.
   * @param {string[]} [entries]
   */
  archive(entries) {
    if (entries?.length === 0) throw new TypeError("Name an entry, or pass no list for the whole area.");
    return archiveOf(this.#route, { entry: entries });
  }
}

/**
 * A document or a folder. Deleting it moves it to the bin.
 * @extends {Item<EntryData, {name?: string, parent?: string | null, metadata?: Metadata | null}>}
 */
export class Entry extends Item {
  #uploads;

  /**
   * @param {Route} route
   * @param {Route} uploads
   */
  constructor(route, uploads) {
    super(route);
    this.#uploads = uploads;
  }

  /**
   * Gives it new content. The old becomes a version.
   * @param {Source} source
   * @param {SendOptions} [options]
   * @returns {Promise<EntryData>}
   */
  replace(source, options = {}) {
    const place = { method: "PUT", route: this.route.at("content"), query: {} };
    return send(source, { ...place, uploads: this.#uploads }, options);
  }

  /**
   * @param {ListOptions} [query]
   * @returns {Listing<VersionData>}
   */
  versions(query) {
    return new Listing(this.route.at("versions"), query);
  }

  /** @param {number} number */
  version(number) {
    return new Version(this.route.at("versions", number));
  }
}

export class Version extends Content {
  /**
   * Copies it into the document's next version.
   * @param {WriteOptions} [options]
   * @returns {Promise<EntryData>}
   */
  restore({ idempotencyKey = newIdempotencyKey(), ifMatch, signal } = {}) {
    return this.route.at("restore").json("POST", { idempotencyKey, ifMatch, signal });
  }

  /** @param {{permanent?: boolean}} [query] */
  async delete(query) {
    await this.route.json("DELETE", { query });
  }
}
