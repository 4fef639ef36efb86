// What is to be uploaded, cut into pieces of which the latest can be sent again.
import { chunksOf } from "./bytes.js";

const MIB = 1024 * 1024;
/** The server saves its progress this often, so a smaller file has nothing to resume. */
export const RESUMABLE_ABOVE = 8 * MIB;
/** Proxies limit the size of a request. */
const PIECE = 32 * MIB;

/**
 * @typedef {object} Pieces
 * @property {number | null} size Null until a stream's last piece has been read.
 * @property {(offset: number) => Promise<Blob | Uint8Array>} at
 * @property {() => void} [close]
 */

/** The streams that were sent. @type {WeakSet<object>} */
const begun = new WeakSet();

/**
 * @param {import("./types.js").Bytes} bytes
 * @returns {Pieces}
 */
export function piecesOf(bytes) {
  if (bytes instanceof Blob) return { size: bytes.size, at: async (at) => bytes.slice(at, at + PIECE) };
  if (bytes instanceof ArrayBuffer) return piecesOf(new Uint8Array(bytes));
  if (bytes instanceof Uint8Array) {
    return { size: bytes.length, at: async (at) => bytes.subarray(at, at + PIECE) };
  }
  if (!(bytes instanceof ReadableStream || Symbol.asyncIterator in Object(bytes))) {
    throw new TypeError("Pass a File, a Blob, bytes or a stream. For a path, pass createReadStream(path).");
  }
  if (begun.has(bytes) || Object(bytes).readableEnded) {
    throw new TypeError("This stream has been read, and would make an empty file. Pass a new one.");
  }
  begun.add(bytes);
  return new StreamPieces(bytes instanceof ReadableStream ? chunksOf(bytes) : bytes);
}

/** One buffer holds each piece in turn, so memory does not grow with the file. */
class StreamPieces {
  size = /** @type {number | null} */ (null);
  #chunks;
  #buffer = new Uint8Array(RESUMABLE_ABOVE);
  #start = 0;
  #length = 0;
  /** What has been read, and did not fit. @type {Uint8Array} */
  #rest = new Uint8Array();
  /** A failure stays here: a broken stream reads as ended, and must not pass for a shorter file. */
  #filled;

  /** @param {AsyncIterable<Uint8Array>} stream */
  constructor(stream) {
    this.#chunks = stream[Symbol.asyncIterator]();
    this.#filled = this.#fill();
    this.#filled.catch(() => {});
  }

  /** @param {number} offset */
  async at(offset) {
    await this.#filled;
    if (offset < this.#start) throw new Error("The server has lost this upload. Send it from a new stream.");
    if (this.size === null && offset === this.#start + this.#length) await (this.#filled = this.#fill());
    return this.#buffer.subarray(offset - this.#start, this.#length);
  }

  close() {
    this.#chunks.return?.().catch(() => {});
  }

  async #fill() {
    this.#start += this.#length;
    this.#length = 0;
    for (;;) {
      const fitting = this.#rest.subarray(0, this.#buffer.length - this.#length);
      this.#buffer.set(fitting, this.#length);
      this.#length += fitting.length;
      this.#rest = this.#rest.subarray(fitting.length);
      if (this.#rest.length > 0) return;
      const { done, value } = await this.#chunks.next();
      if (done) break;
      if (!(value instanceof Uint8Array)) throw new TypeError("The stream has to give bytes, not text.");
      this.#rest = value;
    }
    this.size = this.#start + this.#length;
  }
}
