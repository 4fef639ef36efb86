import { RESUMABLE_ABOVE, piecesOf } from "./pieces.js";
import { ResumableUpload } from "./resumable.js";
import { newIdempotencyKey, unlessAborted } from "./retry.js";

/** @import { Route } from "./route.js" */
/** @import { Bytes, Query, SendOptions, Source } from "./types.js" */

/**
 * @typedef {object} Destination
 * @property {Route} route
 * @property {Route} uploads Where a large file is staged first.
 * @property {string} [method]
 * @property {Query} query
 * @property {{type?: string, field?: string}} [slot] The field whose rules apply while it is staged.
 */

/**
 * One file's way to the server. Pass it in place of the file, and again after a failure: the second call
 * resumes the first, and if only the answer was lost it does not add the file twice.
 */
export class Transfer {
  #pieces;
  #name;
  #onProgress;
  #key = newIdempotencyKey();
  #cancelled = new AbortController();
  #resumable = /** @type {ResumableUpload | null} */ (null);

  /**
   * @param {Bytes} bytes
   * @param {Pick<SendOptions, "name" | "onProgress">} [options]
   */
  constructor(bytes, { name, onProgress } = {}) {
    const { name: own, path } = Object(bytes);
    this.#name = name ?? own ?? (typeof path === "string" ? path.split(/[\\/]/).pop() : undefined);
    this.#pieces = piecesOf(bytes);
    this.#onProgress = onProgress;
  }

  /** Stops for good, and frees what the server holds. */
  async cancel() {
    this.#cancelled.abort();
    this.#pieces.close?.();
    await this.#resumable?.discard();
  }

  /**
   * @internal
   * @param {Destination} destination
   * @param {SendOptions} options
   */
  async sendTo({ route, uploads, method = "POST", query, slot }, options) {
    const { name = this.#name, onProgress = this.#onProgress, idempotencyKey = this.#key, ifMatch } = options;
    // By tus the server would make a name up, so the slip would show only with small files.
    if (!name && method === "POST") throw new TypeError("These bytes have no name. Pass one as {name}.");
    const signal = AbortSignal.any([this.#cancelled.signal, ...(options.signal ? [options.signal] : [])]);
    const request = { idempotencyKey, ifMatch, signal };
    /** @param {number} sent */
    const report = (sent) => onProgress?.(sent, this.#pieces.size);
    if (!this.#resumable) {
      const body = await unlessAborted(this.#pieces.at(0), signal);
      if ((this.#pieces.size ?? Infinity) <= RESUMABLE_ABOVE) {
        return route.json(method, { ...request, query: { ...query, name }, body, onProgress: report });
      }
      this.#resumable = new ResumableUpload(uploads, this.#pieces, { ...slot, name });
    }
    const upload = await this.#resumable.complete(report, signal);
    if (route.path === uploads.path) return uploads.at(upload).json("GET", { signal });
    return route.json(method, { ...request, query: { ...query, upload } });
  }
}

/**
 * Sends a file, or names one that the server has, and gives the answer's JSON.
 * @param {Source} source
 * @param {Destination} destination
 * @param {SendOptions} options
 * @returns {Promise<any>}
 */
export async function send(source, destination, options) {
  const { name, metadata, ifMatch, signal } = options;
  const query = { ...destination.query, metadata: metadata && JSON.stringify(metadata) };
  if (source instanceof Transfer) return source.sendTo({ ...destination, query }, options);
  const { upload, copy } = Object(source);
  if (typeof (upload ?? copy) === "string") {
    const { idempotencyKey = newIdempotencyKey() } = options;
    const request = { query: { ...query, name, upload, copy }, idempotencyKey, ifMatch, signal };
    return destination.route.json(destination.method ?? "POST", request);
  }
  const transfer = new Transfer(/** @type {Bytes} */ (source));
  try {
    return await transfer.sendTo({ ...destination, query }, options);
  } catch (error) {
    // Nobody can resume it, and it would count toward the quota for a day.
    await transfer.cancel();
    throw error;
  }
}
