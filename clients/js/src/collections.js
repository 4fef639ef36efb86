// A tenant's shares, webhooks and legal holds.
import { Listing } from "./listing.js";

/** @import { Route } from "./route.js" */
/** @import { HoldData, ListOptions, ShareData, ShareTerms, WebhookData } from "./types.js" */

/** @template Data, New, Change */
class Collection {
  /** @param {Route} route */
  constructor(route) {
    /** @protected */
    this.route = route;
  }

  /**
   * @param {New} json
   * @returns {Promise<Data>}
   */
  create(json) {
    return this.route.json("POST", { json });
  }

  /**
   * @param {string} id
   * @returns {Promise<Data>}
   */
  async get(id) {
    return this.route.at(id).json("GET");
  }

  /**
   * @param {string} id
   * @param {Change} json
   * @returns {Promise<Data>}
   */
  async update(id, json) {
    return this.route.at(id).json("PATCH", { json });
  }

  /** @param {string} id */
  async delete(id) {
    await this.route.at(id).json("DELETE");
  }
}

/** @extends {Collection<ShareData, ShareTerms & {scope: string, subject?: string}, Partial<ShareTerms>>} */
export class Shares extends Collection {
  /**
   * Its `url` is absolute, ready to be sent to the visitor.
   * @param {ShareTerms & {scope: string, subject?: string}} terms
   * @returns {Promise<ShareData & {url: string}>}
   */
  async create(terms) {
    const share = await super.create(terms);
    return { ...share, url: this.route.resolve(/** @type {string} */ (share.url)) };
  }

  /**
   * @param {ListOptions & {scope?: string}} [query]
   * @returns {Listing<ShareData>}
   */
  list(query) {
    return new Listing(this.route, query);
  }
}

/** @typedef {{url: string, types?: string[] | null}} NewWebhook */

/** @extends {Collection<WebhookData, NewWebhook, Partial<NewWebhook> & {enabled?: boolean}>} */
export class Webhooks extends Collection {
  /**
   * Only this answer has the secret.
   * @param {NewWebhook} webhook
   */
  create(webhook) {
    return /** @type {Promise<WebhookData & {secret: string}>} */ (super.create(webhook));
  }

  /**
   * @param {ListOptions} [query]
   * @returns {Listing<WebhookData>}
   */
  list(query) {
    return new Listing(this.route, query);
  }

  /**
   * @param {string} id
   * @returns {Promise<{delivered: boolean, status: number | null, error: string | null}>}
   */
  async test(id) {
    return this.route.at(id, "test").json("POST");
  }

  /**
   * Sends what has failed again, or every event after a cursor.
   * @param {string} id
   * @param {{after?: string}} [json]
   * @returns {Promise<{queued: number}>}
   */
  async replay(id, json = {}) {
    return this.route.at(id, "replay").json("POST", { json });
  }

  /**
   * @param {string} id
   * @returns {Promise<WebhookData & {secret: string}>}
   */
  async rotateSecret(id) {
    return this.route.at(id, "secret").json("POST");
  }
}

export class Holds {
  #route;

  /** @param {Route} route */
  constructor(route) {
    this.#route = route;
  }

  /**
   * @param {string} name
   * @param {{scope?: string, reason?: string, until?: string | Date}} [json]
   * @returns {Promise<HoldData>}
   */
  async place(name, json = {}) {
    return this.#route.at(name).json("PUT", { json });
  }

  /**
   * @param {string} name
   * @returns {Promise<HoldData>}
   */
  async get(name) {
    return this.#route.at(name).json("GET");
  }

  /** @returns {Listing<HoldData>} */
  list() {
    return new Listing(this.#route);
  }

  /** @param {string} name */
  async lift(name) {
    await this.#route.at(name).json("DELETE");
  }
}
