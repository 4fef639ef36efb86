// The settings of the deployment or of one tenant, as the server declares them.
import { h } from "../shared/dom.js";
import { scopeTabs, scopedTenant } from "./links.js";
import { heading } from "./parts.js";
import { call, tenantPath } from "./session.js";
import { settingsForm } from "./settings-form.js";

/** @param {import("./route.js").Route} route */
export async function settingsScreen(route) {
  const tenant = scopedTenant(route);
  const path = tenant ? tenantPath(tenant, "settings") : "v1/settings";
  const { items } = await call("GET", path);
  const lead = tenant
    ? "These apply to this tenant alone. What you leave unset follows the deployment, unless you pin it."
    : "These apply to every tenant that has no value of its own, as soon as you save.";
  return [
    heading("Settings"),
    scopeTabs(route, "Deployment"),
    h("p", { class: "muted" }, lead),
    settingsForm({ path, settings: items, ofTenant: Boolean(tenant) }),
  ];
}
