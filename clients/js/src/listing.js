/** @import { Route } from "./route.js" */
/** @import { EventData, EventQuery, Filter, Query } from "./types.js" */

/** The longest that the server holds an empty answer. */
const WAIT_SECONDS = 30;

/**
 * A list that fetches its pages as `for await` reaches them.
 * @template T
 */
export class Listing {
  #route;
  #query;
  #signal;

  /**
   * @param {Route} route
   * @param {{[name: string]: unknown, metadata?: Filter, signal?: AbortSignal}} [query]
   */
  constructor(route, { metadata = {}, signal, ...query } = {}) {
    for (const [key, value] of Object.entries(metadata)) query[`metadata.${key}`] = value;
    this.#route = route;
    this.#query = /** @type {Query} */ (query);
    this.#signal = signal;
  }

  /**
   * @param {string | null} [cursor] the `next` of the page before
   * @returns {Promise<{items: T[], next: string | null}>}
   */
  async page(cursor) {
    const query = { ...this.#query, cursor };
    // An empty list cannot be written in a URL, and without it the server would answer with everything.
    if (Array.isArray(this.#query.id) && this.#query.id.length === 0) return { items: [], next: null };
    return this.#route.json("GET", { query, signal: this.#signal });
  }

  async all() {
    const all = [];
    for await (const item of this) all.push(item);
    return all;
  }

  /** @returns {AsyncGenerator<T, void>} */
  async *[Symbol.asyncIterator]() {
    let cursor = null;
    do {
      const { items, next } = await this.page(cursor);
      yield* items;
      cursor = next;
    } while (cursor);
  }
}

/** The events after a cursor. `for await` ends when it has caught up, unless it is told to `follow`. */
export class Feed {
  #route;
  #options;

  /**
   * @param {Route} route
   * @param {EventQuery} [options]
   */
  constructor(route, { after, ...options } = {}) {
    this.#route = route;
    this.#options = options;
    /** Where to go on next time. It moves once a whole page has been handled, so nothing is missed. */
    this.cursor = after ?? null;
  }

  /** @returns {AsyncGenerator<{items: EventData[], next: string, more: boolean}, void>} */
  async *pages() {
    const { follow, signal, ...filter } = this.#options;
    for (let more = true; more || follow; ) {
      const query = { ...filter, after: this.cursor, wait: follow ? WAIT_SECONDS : null };
      const page = await this.#route.json("GET", { query, signal });
      yield page;
      ({ next: this.cursor, more } = page);
    }
  }

  /** @returns {AsyncGenerator<EventData, void>} */
  async *[Symbol.asyncIterator]() {
    for await (const { items } of this.pages()) yield* items;
  }
}
