import { textOf } from "./bytes.js";
import { AttacheError } from "./error.js";
import { platform } from "./platform.js";
import { hadNoEffect, isPassing, retrying } from "./retry.js";

/** @import { Answer } from "./platform.js" */
/** @import { Credential, Query } from "./types.js" */

/** @typedef {{server: URL, credential: Credential, retries: number, subject?: string}} Connection */

/**
 * @typedef {object} RequestOptions
 * @property {Query} [query] Null and undefined are left out, and a list repeats its name.
 * @property {unknown} [json]
 * @property {Blob | Uint8Array} [body]
 * @property {Record<string, string | undefined>} [headers]
 * @property {string} [idempotencyKey] Makes the request one that is repeated. The route has to honour it.
 * @property {string} [ifMatch]
 * @property {number} [retries]
 * @property {(sent: number) => void} [onProgress]
 * @property {AbortSignal} [signal]
 */

const REPEATABLE = ["GET", "HEAD", "PUT", "DELETE"];

/** An address on the server, and the credential to use there. */
export class Route {
  /** Private, so that logging a client shows no key. */
  #connection;

  /**
   * @param {Connection} connection
   * @param {string} path
   */
  constructor(connection, path) {
    this.#connection = connection;
    this.path = path;
  }

  get retries() {
    return this.#connection.retries;
  }

  /** @param {...(string | number)} names */
  at(...names) {
    return new Route(this.#connection, [this.path, ...names.map(segment)].join("/"));
  }

  /** @param {string} subject */
  actingAs(subject) {
    return new Route({ ...this.#connection, subject }, this.path);
  }

  /**
   * Makes a path or a link of the server's absolute, keeping any path prefix.
   * @param {string} url
   */
  resolve(url) {
    return new URL(url.replace(/^\/+/, ""), this.#connection.server).href;
  }

  /**
   * Gives the answer's JSON, or null if it has no body.
   * @param {string} method
   * @param {RequestOptions} [options]
   * @returns {Promise<any>}
   */
  async json(method, options = {}) {
    const text = await this.send(method, options, ({ body }) => textOf(body));
    return text ? JSON.parse(text) : null;
  }

  /**
   * Sends a request, again where that is safe.
   * @template T
   * @param {string} method
   * @param {RequestOptions} options
   * @param {(answer: Answer) => T | Promise<T>} take If the connection is lost here, that is retried too.
   * @returns {Promise<T>}
   */
  send(method, options, take) {
    const { retries = this.retries, signal, idempotencyKey } = options;
    const isRepeatable = REPEATABLE.includes(method) || idempotencyKey !== undefined;
    let mayBeDone = false;
    const attempt = async () => {
      const answer = await this.#authorized(method, options);
      const wasDeleted = method === "DELETE" && mayBeDone && answer.status === 404;
      if (answer.status < 300) return take(answer);
      const text = await textOf(answer.body);
      if (wasDeleted) return take(answer);
      throw AttacheError.from(answer.status, text, answer.header("Retry-After"));
    };
    /** @param {AttacheError} error */
    const when = (error) => {
      mayBeDone ||= !hadNoEffect(error);
      return isPassing(error) && (isRepeatable || !mayBeDone);
    };
    return retrying(attempt, { retries, when, signal });
  }

  /**
   * Sends it with the credential, and once more if a 401 yields a new one.
   * @param {string} method
   * @param {RequestOptions} options
   */
  async #authorized(method, options) {
    const { credential } = this.#connection;
    if (typeof credential !== "function") return this.#exchange(method, options, credential);
    const token = await credential();
    const answer = await this.#exchange(method, options, token);
    if (!token || answer.status !== 401) return answer;
    const text = await textOf(answer.body);
    const renewed = await credential(token);
    if (!renewed || renewed === token) throw AttacheError.from(401, text);
    return this.#exchange(method, options, renewed);
  }

  /**
   * @param {string} method
   * @param {RequestOptions} options
   * @param {string | null} token
   * @returns {Promise<Answer>}
   */
  async #exchange(method, { query = {}, json, body, onProgress, signal, ...options }, token) {
    signal?.throwIfAborted();
    const url = new URL(this.resolve(this.path));
    for (const [name, values] of Object.entries(query)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
    }
    const headers = sendable({
      Authorization: token ? `Bearer ${token}` : undefined,
      "Attache-Subject": this.#connection.subject,
      "Content-Type": json === undefined ? body && "application/octet-stream" : "application/json",
      "Idempotency-Key": options.idempotencyKey,
      "If-Match": options.ifMatch,
      ...options.headers,
    });
    if (json !== undefined) body = new TextEncoder().encode(JSON.stringify(json));
    const answer = await platform.exchange({ method, url: url.href, headers, body, onProgress, signal });
    return { ...answer, body: explained(answer.body, signal) };
  }
}

/**
 * A URL folds `.` and `..` away, so with such a name a request would reach what lies above.
 * @param {string | number} name
 */
function segment(name) {
  // Every plain object would be the same name.
  if (name != null && !["", ".", "..", String({})].includes(String(name))) return encodeURIComponent(name);
  throw new AttacheError(422, { code: "invalid_name", detail: `${JSON.stringify(name)} cannot be a name.` });
}

/**
 * A header goes out as one byte for each character, and the server reads UTF-8.
 * @param {Record<string, string | undefined>} headers
 * @returns {Record<string, string>}
 */
function sendable(headers) {
  const given = Object.entries(headers).filter(([, value]) => value !== undefined);
  const utf8 = new TextEncoder();
  return Object.fromEntries(given.map(([name, text]) => [name, String.fromCharCode(...utf8.encode(text))]));
}

/**
 * @param {AsyncIterable<Uint8Array>} body
 * @param {AbortSignal} [signal]
 */
async function* explained(body, signal) {
  try {
    yield* body;
  } catch (error) {
    signal?.throwIfAborted();
    throw AttacheError.unreachable(error);
  }
}
