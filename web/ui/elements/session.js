import { connect } from "../shared/server.js";

/** @typedef {(refused?: string) => string | Promise<string>} Supply */

/**
 * Whose a token is and what it allows, read without the server so that a renewal survives an outage.
 * It only tells tokens apart, and decides nothing. A key stands for itself.
 * @param {string} token
 */
export function bearerOf(token) {
  try {
    const payload = token.trim().replace(/^att_/, "").split(".")[0];
    const claims = JSON.parse(atob(payload.replaceAll("-", "+").replaceAll("_", "/")));
    const { tenant, subject, scope, can, grants, max_bytes } = claims;
    const user = JSON.stringify([tenant, subject]);
    return { user, identity: JSON.stringify([user, scope, can, grants, max_bytes]) };
  } catch {
    return { user: token, identity: token };
  }
}

/** One user with one set of rights. What is begun in a session never goes on under another's token. */
export class Session {
  #token;
  #onStranger;

  /**
   * @param {string} tenant
   * @param {string} token
   * @param {Supply} supply
   * @param {() => void} onStranger Called when the supply gives a token of another user, or other rights.
   */
  constructor(tenant, token, supply, onStranger) {
    const { user, identity } = bearerOf(token);
    this.user = user;
    this.identity = identity;
    this.tenantName = tenant;
    this.tenant = connect((refused) => this.token(refused)).tenant(tenant);
    this.supply = supply;
    this.#token = token;
    this.#onStranger = onStranger;
  }

  /** @param {string} [refused] a token that the server no longer takes */
  async token(refused) {
    try {
      const token = await this.supply(refused);
      if (token === this.#token || bearerOf(token).identity === this.identity) this.#token = token;
      else this.#onStranger();
    } catch (error) {
      // The last token may well be good for a while.
      if (refused) throw error;
    }
    return this.#token;
  }
}
