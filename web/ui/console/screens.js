// Every screen, in the order of the navigation.
import { activityScreen } from "./activity.js";
import { filesScreen } from "./files.js";
import { healthScreen } from "./health.js";
import { holdsScreen } from "./holds.js";
import { recordsScreen } from "./records.js";
import { settingsScreen } from "./settings.js";
import { sharesScreen } from "./shares.js";
import { tenantsScreen } from "./tenants.js";
import { webhooksScreen } from "./webhooks.js";

/** @import { Route } from "./route.js" */

/**
 * @typedef {object} Visit
 * @property {AbortSignal} signal ends when the user leaves the screen
 * @property {(route: Route) => void} onMove for a screen that goes to another address by itself
 *
 * @typedef {import("../shared/dom.js").Child[]} Content
 * @typedef {object} Screen
 * @property {import("../shared/icons.js").IconName} symbol
 * @property {"always" | "by scope" | "never"} inTenant
 * @property {string} [scope] that the navigation leads to
 * @property {(route: Route & {tenant: string}, visit: Visit) => Content | Promise<Content>} build
 */

/** @type {Record<string, Screen>} */
export const SCREENS = {
  files: { symbol: "folder", inTenant: "always", build: filesScreen },
  bin: { symbol: "bin", inTenant: "always", build: filesScreen },
  records: { symbol: "records", inTenant: "always", build: recordsScreen },
  shares: { symbol: "share", inTenant: "always", build: sharesScreen },
  holds: { symbol: "hold", inTenant: "always", build: holdsScreen },
  activity: { symbol: "history", inTenant: "by scope", scope: "tenant", build: activityScreen },
  webhooks: { symbol: "webhook", inTenant: "by scope", scope: "tenant", build: webhooksScreen },
  tenants: { symbol: "tenants", inTenant: "by scope", build: tenantsScreen },
  settings: { symbol: "settings", inTenant: "by scope", build: settingsScreen },
  health: { symbol: "health", inTenant: "never", build: (_, { signal }) => healthScreen(signal) },
};
