// The address says what is shown, as in `#/records?tenant=acme&type=job`, so reload and Back work.

/**
 * @typedef {"tenant" | "area" | "folder" | "type" | "id" | "scope"} Place
 * @typedef {"cursor" | "q" | "holder" | "actor"} Filter
 * @typedef {Partial<Record<Place | Filter, string>> & {screen: string}} Route
 */

/** @returns {Route} */
export function currentRoute() {
  const [, screen = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { ...Object.fromEntries(new URLSearchParams(query)), screen };
}

/** @param {Route} route */
export function href({ screen, ...params }) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${screen}${query && `?${query}`}`;
}

/** @param {Route} route */
export function go(route) {
  if (location.hash === href(route)) showAgain();
  else location.hash = href(route);
}

/** Reads the screen anew. */
export function showAgain() {
  window.dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * Corrects the address without showing anything anew, and without a step for Back.
 * @param {Route} route
 */
export function rewrite(route) {
  history.replaceState(null, "", href(route));
}
