import { AttacheError } from "../shared/server.js";

/** The part of a token's life after which a new one is fetched. */
const RENEW_AFTER = 0.8;

/** Fetches tokens from the application, and keeps each until it nears its end. */
export class TokenSource {
  #url;
  /** @type {string | null} */
  #token = null;
  #renewAt = 0;
  /** @type {Promise<string> | null} */
  #fetching = null;

  /** @param {string} url */
  constructor(url) {
    this.#url = url;
  }

  /** @param {string} [refused] a token that the server no longer takes */
  get = (refused) => {
    if (this.#token && this.#token !== refused && Date.now() < this.#renewAt) return this.#token;
    this.#fetching ??= this.#fetch().finally(() => (this.#fetching = null));
    return this.#fetching;
  };

  /** @returns {Promise<string>} */
  async #fetch() {
    const answer = await fetch(this.#url, { cache: "no-store", headers: { Accept: "application/json" } })
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    if (typeof answer?.token !== "string") throw new AttacheError(401, { code: "no_token" });
    // Without a usable expiry, as when this clock is ahead, the server's 401 prompts the renewal.
    const life = Date.parse(answer.expires_at) - Date.now();
    this.#renewAt = life > 0 ? Date.now() + life * RENEW_AFTER : Infinity;
    this.#token = answer.token;
    return answer.token;
  }
}
