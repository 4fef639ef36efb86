import { Client } from "../../client/index.js";

export { AttacheError, Transfer } from "../../client/index.js";

/** The server that this script came from, with any path prefix. */
const SERVER = new URL("../../", import.meta.url);

/**
 * It retries nothing by itself: a person sees the failure at once, beside a button to try again.
 * @param {import("../../client/index.js").Credential} credential
 */
export function connect(credential) {
  return new Client(SERVER, credential, { retries: 0 });
}

/**
 * Makes a path or a link of the server's absolute.
 * @param {string} url
 */
export function resolve(url) {
  return connect(null).resolve(url);
}
