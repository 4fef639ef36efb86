import { ApiError, resolve, withQuery } from "../../shared/api.js";

const MIB = 1024 * 1024;
/** The server saves its progress this often, so a smaller file has nothing to resume. */
const RESUMABLE_ABOVE = 8 * MIB;
/** Proxies limit the size of a request. */
const PIECE = 32 * MIB;
const TUS = { "Tus-Resumable": "1.0.0" };

/** One file's way to the server. It outlives a failed attempt, so that the next one resumes. */
export class Transfer {
  #access;
  #onProgress;
  #cancelled = new AbortController();
  /** The resumable upload, once the server has one. */
  #uploadId = /** @type {string | null} */ (null);
  #isStaged = false;
  /** If only the answer was lost, a retry must not add the file twice. */
  once = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };

  /**
   * @param {import("../types.js").Access} access
   * @param {File} file
   * @param {(sent: number) => void} onProgress
   */
  constructor(access, file, onProgress) {
    this.#access = access;
    this.file = file;
    this.#onProgress = onProgress;
  }

  get isLarge() {
    return this.file.size > RESUMABLE_ABOVE;
  }

  get #uploads() {
    return `${this.#access.tenantPath}/uploads`;
  }

  /**
   * Sends the file as the body of one request, and gives the answer.
   * @param {string} path
   * @param {Record<string, string | null>} query
   */
  async post(path, query) {
    const target = withQuery(path, { ...query, name: this.file.name });
    const headers = { ...this.once, "Content-Type": "application/octet-stream" };
    return JSON.parse((await this.#request("POST", target, headers, this.file)).responseText);
  }

  /**
   * Makes the file an upload, by tus if it is large.
   * @param {Record<string, string>} [query]
   * @returns {Promise<string>} the upload's id
   */
  async stage(query = {}) {
    if (!this.isLarge) return (await this.post(this.#uploads, query)).id;
    // A save whose answer was lost has used the upload up, so the server must not be asked about it.
    if (this.#uploadId && this.#isStaged) return this.#uploadId;
    let offset = await this.#savedOffset();
    const id = (this.#uploadId ??= await this.#create(query));
    while (offset < this.file.size) {
      const headers = { ...TUS, "Content-Type": "application/offset+octet-stream" };
      const piece = this.file.slice(offset, offset + PIECE);
      const at = { "Upload-Offset": String(offset) };
      const answer = await this.#request("PATCH", `${this.#uploads}/${id}`, { ...headers, ...at }, piece);
      offset = offsetOf(answer);
    }
    this.#isStaged = true;
    return id;
  }

  /** Stops for good, and frees what the server holds. */
  cancel() {
    this.#cancelled.abort();
    if (this.#uploadId) discardUpload(this.#access, this.#uploadId, TUS);
  }

  /** @param {Record<string, string>} query */
  async #create(query) {
    const name = btoa(String.fromCharCode(...new TextEncoder().encode(this.file.name)));
    const headers = { ...TUS, "Upload-Length": `${this.file.size}`, "Upload-Metadata": `filename ${name}` };
    const answer = await this.#request("POST", withQuery(this.#uploads, query), headers);
    const id = answer.getResponseHeader("Location")?.split("/").pop();
    if (!id) throw new Error("The server did not say where the upload goes.");
    return id;
  }

  /** How much the server has. An upload that it no longer knows is forgotten. */
  async #savedOffset() {
    if (!this.#uploadId) return 0;
    try {
      return offsetOf(await this.#request("HEAD", `${this.#uploads}/${this.#uploadId}`, TUS));
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
      this.#uploadId = null;
      return 0;
    }
  }

  /**
   * XMLHttpRequest, because fetch reports no progress.
   * @param {string} method
   * @param {string} path
   * @param {Record<string, string>} headers
   * @param {Blob} [body]
   * @returns {Promise<XMLHttpRequest>}
   */
  #request(method, path, headers, body) {
    const { signal } = this.#cancelled;
    const before = Number(headers["Upload-Offset"] ?? 0);
    return this.#access.api.authorized((bearer) => {
      signal.throwIfAborted();
      const request = new XMLHttpRequest();
      const abort = () => request.abort();
      request.open(method, resolve(path));
      for (const [name, value] of Object.entries({ ...bearer, ...headers })) {
        request.setRequestHeader(name, value);
      }
      if (body) request.upload.onprogress = ({ loaded }) => this.#onProgress(before + loaded);
      signal.addEventListener("abort", abort);
      return new Promise((succeed, fail) => {
        request.onloadend = () => {
          signal.removeEventListener("abort", abort);
          const { status, responseText } = request;
          if (status >= 200 && status < 300) succeed(request);
          else fail(status === 0 ? ApiError.unreachable() : ApiError.from(status, responseText));
        };
        request.send(body);
      });
    });
  }
}

/** @param {XMLHttpRequest} answer */
function offsetOf(answer) {
  const offset = answer.getResponseHeader("Upload-Offset");
  if (offset === null) throw new Error("The server did not say how much of the upload it has.");
  return Number(offset);
}

/**
 * A failure is of no concern: an upload that nobody saves expires.
 * @param {import("../types.js").Access} access
 * @param {string} id
 * @param {Record<string, string>} [headers]
 */
export function discardUpload({ api, tenantPath }, id, headers) {
  api.json("DELETE", `${tenantPath}/uploads/${id}`, undefined, headers).catch(() => {});
}
