import { Route } from "./route.js";
import { Scope } from "./scope.js";
import { Tenant } from "./tenant.js";

/** @import { Credential, Rules } from "./types.js" */

const RETRIES = 5;

/** One Attaché server. */
export class Client extends Scope {
  #connection;

  /**
   * @param {string | URL} url the server's address, with any path prefix
   * @param {Credential} credential
   * @param {{retries?: number}} [options]
   */
  constructor(url, credential, { retries = RETRIES } = {}) {
    const server = new URL(String(url).replace(/\/*$/, "/"));
    if (!/^https?:$/.test(server.protocol)) throw new TypeError("The address needs http:// or https://.");
    // A key that was read from a file ends in a line break.
    if (typeof credential === "string") credential = credential.trim();
    const connection = { server, credential, retries };
    super(new Route(connection, "v1"));
    this.#connection = connection;
  }

  /** @param {string} name */
  tenant(name) {
    return new Tenant(this.route.at("tenants", name));
  }

  /**
   * Sets the rules of a record type's fields, for all tenants.
   * @param {string} type
   * @param {Record<string, Partial<Rules>>} fields
   * @returns {Promise<{type: string, fields: Record<string, Rules>}>}
   */
  async declare(type, fields) {
    return this.route.at("record-types", type).json("PUT", { json: { fields } });
  }

  /**
   * Calls any route, and gives the answer's JSON or null.
   * @param {string} method
   * @param {string} path such as `/v1/tenants`
   * @param {import("./route.js").RequestOptions} [options]
   */
  async request(method, path, options) {
    // The credential goes to this server only.
    if (!this.resolve(path).startsWith(this.resolve(""))) throw new TypeError("This path leaves the server.");
    return new Route(this.#connection, path).json(method.toUpperCase(), options);
  }

  /**
   * Makes a link from an answer absolute. Without `--public-url`, the server gives only paths.
   * @param {string} url
   */
  resolve(url) {
    return this.route.resolve(url);
  }
}
