// The admin key, which lasts as long as the tab, and the calls made with it.
import { AttacheError, connect } from "../shared/server.js";

/**
 * @typedef {Record<string, string | undefined>} Query
 * @typedef {object} Tenant
 * @property {string} name
 * @property {string} created_at
 * @property {{files: number, bytes: number}} usage
 * @property {number} quota_bytes
 * @property {{since: string, files_left: number} | null} erasing
 */

/** Longer than the server itself waits for a silent store, so that its reason comes first. */
const PATIENCE_SECONDS = 30;
// Servers under different path prefixes share an origin, and so its storage.
const SLOT = `attache-key:${location.pathname}`;

/** Fires `change` on signing in and out. Its `detail` is the reason, if the user did not ask for it. */
export const session = new EventTarget();

export function adminKey() {
  return sessionStorage.getItem(SLOT);
}

/** @param {string} key */
export async function signIn(key) {
  await call("GET", "v1/admin/status", undefined, { key });
  sessionStorage.setItem(SLOT, key);
  session.dispatchEvent(new CustomEvent("change"));
}

/** @param {string} code from the link that a new server prints */
export async function redeem(code) {
  const { key } = await call("POST", "sign-in", { code }, { key: null });
  await signIn(key);
}

/** @param {string} [reason] */
export function signOut(reason) {
  sessionStorage.removeItem(SLOT);
  session.dispatchEvent(new CustomEvent("change", { detail: reason }));
}

/**
 * Makes a request with the admin key, and gives it up if the server stays silent.
 * @template T
 * @param {(client: ReturnType<typeof connect>, signal: AbortSignal) => Promise<T>} send
 * @param {{key?: string | null, endless?: boolean}} [options]
 */
async function withServer(send, { key = adminKey(), endless = false } = {}) {
  const patience = new AbortController();
  const silence = new Error(`The server did not answer within ${PATIENCE_SECONDS} seconds.`);
  const timer = endless ? undefined : setTimeout(() => patience.abort(silence), PATIENCE_SECONDS * 1000);
  try {
    return await send(connect(key), patience.signal);
  } catch (error) {
    if (error instanceof AttacheError && error.status === 401 && key && key === adminKey()) {
      signOut("The server no longer accepts this key. Sign in again.");
    }
    throw patience.signal.aborted ? silence : error;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [json]
 * @param {{key?: string | null, endless?: boolean, headers?: Record<string, string>}} [options]
 * @returns {Promise<any>}
 */
export function call(method, path, json, { headers, ...options } = {}) {
  return withServer((client, signal) => client.request(method, path, { json, headers, signal }), options);
}

/**
 * An answer as the server wrote it.
 * @param {string} path
 * @param {string | null} key
 */
export function readText(path, key) {
  const headers = key ? { Authorization: `Bearer ${key}` } : undefined;
  /** @type {Parameters<typeof withServer<string>>[0]} */
  const read = async (client, signal) => {
    const answer = await fetch(client.resolve(path), { headers, signal }).catch((cause) => {
      throw AttacheError.unreachable(cause);
    });
    if (!answer.ok) throw AttacheError.from(answer.status, await answer.text());
    return answer.text();
  };
  return withServer(read, { key });
}

/**
 * One page of a list.
 * @param {string} path
 * @param {Query} [query]
 * @returns {Promise<{items: any[], next: string | null, more?: boolean}>}
 */
export function page(path, query = {}) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
  return call("GET", `${path}?${search}`);
}

/**
 * A list's pages, until there are `enough` items or no more.
 * @param {string} path
 * @param {Query} [query]
 */
export async function gather(path, query = {}, enough = Infinity) {
  const all = [];
  let cursor;
  do {
    const { items, next } = await page(path, { ...query, cursor, limit: String(Math.min(enough, 1000)) });
    all.push(...items);
    cursor = next ?? undefined;
  } while (cursor && all.length < enough);
  return all;
}

/**
 * Null if nothing was ever stored under this name.
 * @param {string} name
 * @returns {Promise<Tenant | null>}
 */
export function findTenant(name) {
  return call("GET", tenantPath(name)).catch((error) => {
    if (error instanceof AttacheError && error.status === 404) return null;
    throw error;
  });
}

/**
 * @param {string} tenant
 * @param {...string} segments
 */
export function tenantPath(tenant, ...segments) {
  return `v1/tenants/${[tenant, ...segments].map(encodeURIComponent).join("/")}`;
}
