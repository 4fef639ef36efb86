import { AttacheError } from "./error.js";

const PASSING = [0, 408, 429, 502, 503, 504];
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"];
const FIRST_PAUSE_SECONDS = 0.25;
const LONGEST_PAUSE_SECONDS = 8;
/** Past this the caller gets the error, and decides whether to wait. */
const LONGEST_RETRY_AFTER = 30;

/**
 * Whether another try may go better.
 * @param {AttacheError} error
 */
export function isPassing(error) {
  return PASSING.includes(error.status);
}

/**
 * Whether the request cannot have changed anything. A browser does not say why a request failed.
 * @param {AttacheError} error
 */
export function hadNoEffect({ status, cause }) {
  return status === 429 || NEVER_CONNECTED.includes(Object(cause).code);
}

/**
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {{retries: number, when: (error: AttacheError) => boolean, signal?: AbortSignal}} policy
 */
export async function retrying(attempt, { retries, when, signal }) {
  for (let failures = 0; ; failures += 1) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof AttacheError) || failures >= retries || !when(error)) throw error;
      if ((error.retryAfter ?? 0) > LONGEST_RETRY_AFTER) throw error;
      const backoff = Math.min(FIRST_PAUSE_SECONDS * 2 ** failures, LONGEST_PAUSE_SECONDS);
      // At random, so that clients that failed together do not return together.
      const seconds = (error.retryAfter ?? backoff / 2) + (Math.random() * backoff) / 2;
      let timer;
      const pause = new Promise((resolve) => (timer = setTimeout(resolve, seconds * 1000)));
      await unlessAborted(pause, signal).finally(clearTimeout.bind(null, timer));
    }
  }
}

/**
 * @template T
 * @param {Promise<T>} work
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export function unlessAborted(work, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** Not `randomUUID`, which a page without HTTPS lacks. */
export function newIdempotencyKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
