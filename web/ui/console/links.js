// Links from one screen to another.
import { h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { href } from "./route.js";

/** @import { Route } from "./route.js" */

/**
 * Leads to the area or the record that a holder or a scope names.
 * @param {string} tenant
 * @param {string} holder such as `areas/p1`, `records/job` or `records/job/42`
 */
export function holderLink(tenant, holder, text = holder) {
  const [kind, name, ...id] = holder.split("/");
  const place = kind === "areas" ? { screen: "files", area: name } : { screen: "records", type: name };
  return h("a", { href: href({ tenant, ...place, id: id.join("/") }) }, text);
}

/**
 * @param {string} text
 * @param {Route} route
 */
export function backLink(text, route) {
  return h("a", { class: "back", href: href(route) }, icon("left"), text);
}

/**
 * The tenant that a screen with `scopeTabs` is about, if it is not about the deployment.
 * @param {Route} route
 */
export function scopedTenant({ scope, tenant }) {
  return scope === "tenant" ? tenant : undefined;
}

/**
 * @param {Route} route
 * @param {string} whole what the deployment's tab is called
 */
export function scopeTabs(route, whole) {
  const isWhole = !scopedTenant(route);
  /**
   * @param {string | undefined} scope
   * @param {string} text
   */
  const tab = (scope, text) =>
    h("a", { href: href({ ...route, scope }), "aria-current": !scope === isWhole && "page" }, text);
  const own = route.tenant && tab("tenant", `Tenant ${route.tenant}`);
  return h("nav", { class: "tabs", "aria-label": `Whose ${route.screen}` }, tab(undefined, whole), own);
}
