// One action on many entries. A refusal does not stop the others.

import { AttacheError } from "../../shared/server.js";
import { createPath } from "./folders.js";

/** @typedef {import("../types.js").Entry} Entry */

const MOST_IN_BATCH = 1000;

/** @param {Entry} entry */
const foldersOf = ({ path = "" }) => path.split("/").slice(0, -1);

/**
 * Leaves out what is inside another of them, as results of a search can be.
 * @param {Entry[]} entries
 */
export function outermost(entries) {
  const folders = new Set(entries.filter(({ file }) => !file).map(({ path }) => path));
  return entries.filter((entry) => {
    return !foldersOf(entry).some((_, depth, names) => folders.has(names.slice(0, depth + 1).join("/")));
  });
}

export class Bulk {
  /** As they were before. @type {Entry[]} */
  done = [];
  /** As they are now, after a move or a restore. @type {Entry[]} */
  results = [];
  /** @type {Entry[]} */
  refused = [];
  /** @type {unknown} */
  cause = null;
  /** What became of a restored entry's folder, if that was deleted. @type {"remade" | "gone" | null} */
  lostFolder = null;
  #client;
  #onProgress;

  /**
   * @param {import("../types.js").AreaClient} client
   * @param {(done: number) => void} onProgress
   */
  constructor(client, onProgress) {
    this.#client = client;
    this.#onProgress = onProgress;
  }

  /**
   * @param {"move" | "bin" | "restore" | "purge"} action
   * @param {Entry[]} entries
   * @param {string | null} [parent]
   */
  async apply(action, entries, parent) {
    const waiting = [...entries];
    for (let size = MOST_IN_BATCH; waiting.length > 0; ) {
      if (this.done.length > 0) this.#onProgress(this.done.length);
      const ids = waiting.slice(0, size).map(({ id }) => id);
      try {
        this.results.push(...(await this.#client.batch(action, ids, { parent })));
        this.done.push(...waiting.splice(0, size));
        size = Math.min(size * 2, MOST_IN_BATCH);
      } catch (error) {
        const [, index] = (error instanceof AttacheError && error.field?.match(/^entries\[(\d+)\]/)) || [];
        this.refused = this.refused.concat(index ? waiting.splice(Number(index), 1) : waiting.splice(0));
        this.cause ??= error;
        // Each refusal undoes a whole batch, so where they are many the batches get small.
        size = Math.ceil(size / 2);
      }
    }
  }

  /**
   * Puts each where it was, and makes its folders again if they were deleted.
   * @param {Entry[]} entries
   */
  async restore(entries) {
    const byFolder = Map.groupBy(entries, (entry) => [entry.parent, ...foldersOf(entry)].join("/"));
    const groups = [...byFolder.values()];
    // From the top down, so that a folder is back before what was deleted from it.
    groups.sort(([a], [b]) => foldersOf(a).length - foldersOf(b).length);
    for (const group of groups) await this.apply("restore", group, await this.#newHome(group[0]));
  }

  /**
   * @param {Entry} entry
   * @returns {Promise<string | undefined>} nothing to leave it to the server
   */
  async #newHome(entry) {
    const path = foldersOf(entry);
    if (path.length === 0) return undefined;
    const folder = entry.parent && this.#client.entry(entry.parent);
    if (folder && (await folder.get().then(Boolean, (error) => error.status !== 404))) return undefined;
    const home = await createPath(this.#client, null, path).catch(() => null);
    this.lostFolder = home ? (this.lostFolder ?? "remade") : "gone";
    return home ?? undefined;
  }
}
