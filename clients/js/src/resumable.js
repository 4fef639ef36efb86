import { textOf } from "./bytes.js";
import { AttacheError } from "./error.js";
import { isPassing, retrying, unlessAborted } from "./retry.js";

/** @import { RequestOptions, Route } from "./route.js" */

const DISCARD_MS = 5000;

/** One upload by tus. It remembers where it stands, so a second `complete` goes on from there. */
export class ResumableUpload {
  #uploads;
  #pieces;
  #query;
  #id = /** @type {string | null} */ (null);
  /** What the server has. Null after a request that failed, until it has been asked. */
  #saved = /** @type {{offset: number, length: number | null} | null} */ (null);

  /**
   * @param {Route} uploads
   * @param {import("./pieces.js").Pieces} pieces
   * @param {import("./types.js").Query} query
   */
  constructor(uploads, pieces, query) {
    this.#uploads = uploads;
    this.#pieces = pieces;
    this.#query = query;
  }

  /**
   * @param {(sent: number) => void} onProgress
   * @param {AbortSignal} signal
   * @returns {Promise<string>} the upload's id
   */
  async complete(onProgress, signal) {
    /** A request that was cut may still be saving its bytes. @param {AttacheError} error */
    const when = (error) => isPassing(error) || error.code === "conflict";
    while (!this.#id || !this.#saved || this.#saved.offset !== this.#saved.length) {
      await retrying(() => this.#step(onProgress, signal), { retries: this.#uploads.retries, when, signal });
    }
    return this.#id;
  }

  /** A failure is of no concern: an upload that nobody saves expires. */
  async discard() {
    if (this.#id) await this.#request("DELETE", { signal: AbortSignal.timeout(DISCARD_MS) }).catch(() => {});
  }

  /**
   * @param {(sent: number) => void} onProgress
   * @param {AbortSignal} signal
   */
  async #step(onProgress, signal) {
    if (this.#id && !this.#saved) await this.#ask(signal);
    if (!this.#saved) this.#saved = await this.#create(signal);
    const { offset, length } = this.#saved;
    if (offset === length) return;
    const body = await unlessAborted(this.#pieces.at(offset), signal);
    const headers = {
      "Content-Type": "application/offset+octet-stream",
      "Upload-Offset": String(offset),
      "Upload-Length": length === null ? this.#pieces.size?.toString() : undefined,
    };
    this.#saved = null;
    /** @param {number} sent */
    const report = (sent) => onProgress(offset + sent);
    this.#saved = standing(await this.#request("PATCH", { headers, body, signal, onProgress: report }));
  }

  /**
   * If the answer is lost, an empty upload is left to expire.
   * @param {AbortSignal} signal
   */
  async #create(signal) {
    const { size } = this.#pieces;
    const headers = size === null ? { "Upload-Defer-Length": "1" } : { "Upload-Length": String(size) };
    const answer = await this.#request("POST", { query: this.#query, headers, signal });
    this.#id = answer.header("Location")?.split("/").pop() ?? null;
    if (!this.#id) throw new Error("The server did not say where the upload goes.");
    return { offset: 0, length: size };
  }

  /**
   * An upload that the server no longer knows is forgotten.
   * @param {AbortSignal} signal
   */
  async #ask(signal) {
    try {
      this.#saved = standing(await this.#request("HEAD", { signal }));
    } catch (error) {
      if (!(error instanceof AttacheError && error.status === 404)) throw error;
      this.#id = null;
    }
  }

  /**
   * @param {string} method
   * @param {RequestOptions} options
   */
  #request(method, options) {
    const route = this.#id ? this.#uploads.at(this.#id) : this.#uploads;
    const headers = { "Tus-Resumable": "1.0.0", ...options.headers };
    return route.send(method, { ...options, headers, retries: 0 }, (it) => textOf(it.body).then(() => it));
  }
}

/** @param {import("./platform.js").Answer} answer */
function standing(answer) {
  const [offset, length] = [answer.header("Upload-Offset"), answer.header("Upload-Length")];
  if (offset === null) throw new Error("The server did not say how much of the upload it has.");
  return { offset: Number(offset), length: length === null ? null : Number(length) };
}
