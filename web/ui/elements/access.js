import { AttacheError } from "../shared/server.js";

/** @typedef {import("./types.js").Right} Right */

/** @type {(scope: string, place: string) => boolean} */
const covers = (scope, place) => `${place}/`.startsWith(`${scope}/`);

/** What a session may do in the place on show, so that an element offers that and no more. */
export class Access {
  #place;
  #grants;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("../../client/index.js").Caller} caller
   * @param {string | null} place as a scope, or null for a form, whose files have none yet
   */
  constructor(session, { can, grants, share, max_bytes }, place) {
    this.session = session;
    this.tenant = session.tenant;
    this.maxBytes = max_bytes;
    /** The token is a share's, which has no bin, versions or events. */
    this.isVisit = Boolean(share);
    this.#place = place ?? "";
    this.#grants = (place && grants ? grants : [{ scope: [this.#place], can }])
      .flatMap(({ scope, can }) => scope.map((scope) => ({ scope, can })))
      .filter(({ scope }) => covers(scope, this.#place) || covers(this.#place, scope));
    if (this.#grants.length === 0) throw new AttacheError(404, { code: "not_found" });
  }

  /** The scope that the token sees as its root. Null if it has several entries, which the root lists. */
  get root() {
    const scopes = [...new Set(this.#grants.map(({ scope }) => scope))];
    if (scopes.some((scope) => covers(scope, this.#place))) return this.#place;
    return scopes.length === 1 ? scopes[0] : null;
  }

  /**
   * @param {Right} right
   * @param {{id: string}[]} [lineage] in an area, the entries from the root down; without it, anywhere
   */
  can(right, lineage) {
    const places = lineage && [this.root, ...lineage.map(({ id }) => `${this.#place}/entries/${id}`)];
    return this.#grants.some(({ scope, can }) => {
      const hasRight = can.includes(right) || (right === "add" && can.includes("write"));
      return hasRight && (!places || places.some((place) => place && covers(scope, place)));
    });
  }
}
