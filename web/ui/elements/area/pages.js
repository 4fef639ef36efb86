/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {(limit: number) => import("../../../client/index.js").Listing<Entry>} List */

/** The first page is small, so that it shows soon. */
const FIRST_PAGE = 100;
const LATER_PAGE = 500;

/** A list of which only the beginning may have been fetched. */
export class Pages {
  /** @type {Entry[]} */
  entries = [];
  isComplete = false;
  /** @type {string | null} */
  #cursor = null;
  /** @type {Promise<void> | null} */
  #fetching = null;

  /** @param {List} list */
  constructor(list) {
    this.list = list;
  }

  /**
   * Fetches until there are this many entries, or no more.
   * @param {number} wanted
   */
  async reach(wanted) {
    while (!this.isComplete && this.entries.length < wanted) {
      await (this.#fetching ??= this.#fetchNext().finally(() => (this.#fetching = null)));
    }
  }

  async #fetchNext() {
    const limit = this.#cursor ? LATER_PAGE : FIRST_PAGE;
    const { items, next } = await this.list(limit).page(this.#cursor);
    // An entry that was renamed between two pages can be in both.
    const known = new Set(this.entries.map(({ id }) => id));
    this.entries.push(...items.filter(({ id }) => !known.has(id)));
    this.#cursor = next;
    this.isComplete = next === null;
  }
}
