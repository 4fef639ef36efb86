// The admin key, which lasts as long as the tab, and the calls made with it.
import { AttacheError, connect } from "../shared/server.js";

// Servers under different path prefixes share an origin, and so its storage.
const SLOT = `attache-key:${location.pathname}`;

/** Fires `change` on signing in and out. Its `detail` is the reason, if the user did not ask for it. */
export const session = new EventTarget();

export function adminKey() {
  return sessionStorage.getItem(SLOT);
}

/** @param {string} key */
export async function signIn(key) {
  await connect(key).request("GET", "v1/admin/status");
  sessionStorage.setItem(SLOT, key);
  session.dispatchEvent(new CustomEvent("change"));
}

/** @param {string} code from the link that the first start prints */
export async function redeem(code) {
  const { key } = await connect(null).request("POST", "sign-in", { json: { code } });
  await signIn(key);
}

/** @param {string} [reason] */
export function signOut(reason) {
  sessionStorage.removeItem(SLOT);
  session.dispatchEvent(new CustomEvent("change", { detail: reason }));
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 */
export async function call(method, path, body) {
  const key = adminKey();
  try {
    return await connect(key).request(method, path, { json: body });
  } catch (error) {
    if (error instanceof AttacheError && error.status === 401 && key && key === adminKey()) {
      signOut("The server no longer accepts this key. Sign in again.");
    }
    throw error;
  }
}

/**
 * One page of a list.
 * @param {string} path
 * @param {Record<string, string | undefined>} [query]
 * @returns {Promise<{items: any[], next: string | null}>}
 */
export function page(path, query = {}) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
  return call("GET", `${path}?${search}`);
}

/**
 * @param {string} tenant
 * @param {...string} segments
 */
export function tenantPath(tenant, ...segments) {
  return `v1/tenants/${[tenant, ...segments].map(encodeURIComponent).join("/")}`;
}
