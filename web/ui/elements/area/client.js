import { ApiError, resolve, withQuery } from "../../shared/api.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {import("../types.js").Folder} Folder */
/** @typedef {import("../types.js").Page} Page */
/** @typedef {{limit: number, cursor: string | null}} Paging */

/** The routes of one file area. A null folder is the root. */
export class AreaClient {
  #api;
  #path;

  /**
   * @param {Pick<import("../types.js").Access, "api" | "tenantPath">} access
   * @param {string} area
   */
  constructor({ api, tenantPath }, area) {
    this.#api = api;
    this.#path = `${tenantPath}/areas/${encodeURIComponent(area)}`;
  }

  /** @returns {Promise<import("../types.js").Rules>} */
  async rules() {
    return (await this.#api.json("GET", this.#path)).rules;
  }

  /**
   * @param {Paging & {parent?: string | null, sort?: string, q?: string, links?: boolean}} query
   * @returns {Promise<Page>}
   */
  entries(query) {
    return this.#api.json("GET", withQuery(`${this.#path}/entries`, query));
  }

  /**
   * The folders from the root down to this one.
   * @param {string | null} id
   * @returns {Promise<Folder[]>}
   */
  async trail(id) {
    if (!id) return [];
    const folder = await this.#api.json("GET", `${this.#path}/entries/${id}`);
    return [...folder.ancestors, folder];
  }

  /**
   * @param {string | null} parent
   * @param {string} name
   * @returns {Promise<Entry>}
   */
  createFolder(parent, name) {
    return this.#api.json("POST", `${this.#path}/folders`, { name, parent });
  }

  /**
   * Makes the folders of a path that are missing.
   * @param {string | null} parent
   * @param {string[]} path
   */
  async createPath(parent, path) {
    for (const name of path) {
      try {
        parent = (await this.createFolder(parent, name)).id;
      } catch (error) {
        if (!(error instanceof ApiError && error.existingId)) throw error;
        parent = error.existingId;
      }
    }
  }

  /**
   * @param {import("../upload/transfer.js").Transfer} transfer
   * @param {string | null} parent
   * @param {string[]} path
   * @returns {Promise<Entry[]>}
   */
  async upload(transfer, parent, path) {
    const documents = `${this.#path}/documents`;
    const place = { parent, path: path.join("/") || null };
    if (!transfer.isLarge) return (await transfer.post(documents, place)).items;
    const target = withQuery(documents, { ...place, upload: await transfer.stage() });
    return (await this.#api.json("POST", target, undefined, transfer.once)).items;
  }

  /**
   * @param {Entry} entry
   * @param {{name?: string, parent?: string | null}} change
   * @returns {Promise<Entry>}
   */
  change({ id }, change) {
    return this.#api.json("PATCH", `${this.#path}/entries/${id}`, change);
  }

  /** @param {Entry} entry */
  async delete(entry) {
    await this.#api.json("DELETE", `${this.#path}/entries/${entry.id}`);
    return entry;
  }

  /**
   * A fresh link, since the page may have been open for longer than a listed one lasts.
   * @param {Entry} entry
   * @param {import("../types.js").LinkOptions} options
   */
  async link({ id }, options) {
    return resolve((await this.#api.json("POST", `${this.#path}/entries/${id}/links`, options)).url);
  }

  /** @param {string[]} ids none for the whole area */
  async archiveLink(ids) {
    const target = withQuery(`${this.#path}/archive/links`, { entry: ids });
    return resolve((await this.#api.json("POST", target, {})).url);
  }

  /**
   * @param {Paging & {parent: string | null}} query
   * @returns {Promise<Page>}
   */
  bin(query) {
    return this.#api.json("GET", withQuery(`${this.#path}/bin`, query));
  }

  /**
   * @param {Entry} entry
   * @returns {Promise<Entry & {restored_to_root: boolean}>}
   */
  restore({ id }) {
    return this.#api.json("POST", `${this.#path}/bin/${id}/restore`);
  }

  /** @param {Entry} entry */
  async purge(entry) {
    await this.#api.json("DELETE", `${this.#path}/bin/${entry.id}`);
    return entry;
  }

  emptyBin() {
    return this.#api.json("DELETE", `${this.#path}/bin`);
  }
}
