// The tenants with what each uses, and one tenant's quota, keys and erasure.
import { fill, h } from "../shared/dom.js";
import { bytes, count } from "../shared/format.js";
import { textInput } from "./dialogs.js";
import { askToErase } from "./erasure.js";
import { keysCard } from "./keys.js";
import { backLink, scopedTenant } from "./links.js";
import { PAGE_SIZE, facts, listRow, pagedList } from "./list.js";
import { button, card, chip, failure, heading, time } from "./parts.js";
import { href, rewrite, showAgain } from "./route.js";
import { call, findTenant, page, tenantPath } from "./session.js";
import { settingsForm } from "./settings-form.js";
import { roundSize } from "./sizes.js";

/** @import { Route } from "./route.js" */
/** @import { Tenant } from "./session.js" */

/** @param {Tenant} tenant */
function usageMeter({ name, usage, quota_bytes: quota }) {
  if (quota === 0) return h("div", { class: "usage" }, `${bytes(usage.bytes)}, no quota`);
  const range = { max: quota, high: quota * 0.9, value: usage.bytes };
  const meter = h("meter", { ...range, "aria-label": `Usage of ${name}` });
  const over = usage.bytes > quota && chip("Over quota", "bad");
  return h("div", { class: "usage" }, over, `${bytes(usage.bytes)} of ${roundSize(quota)}`, meter);
}

/** @param {Tenant} tenant */
function about({ usage, created_at }) {
  return facts(count(usage.files, "file"), ["since ", time(created_at)]);
}

/** @param {Tenant} tenant */
function row(tenant) {
  const { name, erasing } = tenant;
  const link = h("a", { href: href({ screen: "tenants", tenant: name, scope: "tenant" }) }, name);
  if (!erasing) return listRow(link, [about(tenant)], usageMeter(tenant));
  return listRow(link, [`${count(erasing.files_left, "file")} left`], chip("Being erased", "bad"));
}

/** @param {Route} route */
export async function tenantsScreen(route) {
  const chosen = scopedTenant(route);
  if (chosen) return tenantScreen(chosen, route.area);
  const search = textInput({ type: "search", value: route.q, oninput });
  const problem = h("p", { role: "alert" });
  const list = pagedList({
    read: (cursor) => page("v1/tenants", { q: search.value.trim(), cursor, limit: PAGE_SIZE }),
    row,
    empty: "No tenant was found.",
  });

  function oninput() {
    rewrite({ ...route, q: search.value.trim() });
    fill(problem);
    list.load().catch((error) => fill(problem, failure(error)));
  }

  await list.load();
  const finder = h("div", { class: "name-form" }, h("label", null, h("span", null, "Find a tenant"), search));
  return [heading("Tenants", finder), problem, h("div", { class: "card" }, list.element)];
}

/**
 * @param {string} name
 * @param {string | undefined} area
 */
async function tenantScreen(name, area) {
  const usage = h("div", { class: "figure" });
  async function showUsage() {
    const tenant = await findTenant(name);
    if (!tenant) return fill(usage, "Nothing yet.");
    fill(usage, usageMeter(tenant), h("p", { class: "muted" }, about(tenant)));
  }

  const path = tenantPath(name, "settings");
  const [{ items: settings }, keys] = await Promise.all([call("GET", path), keysCard(name), showUsage()]);
  const quota = settingsForm({ path, settings, ofTenant: true, only: "quota.bytes", onSaved: showUsage });
  const erase = button("Erase this tenant", async () => (await askToErase(name)) && showAgain());
  erase.className = "danger";
  const warning = "Removes everything that it has, for good. A legal hold prevents it.";
  return [
    backLink("Tenants", { screen: "tenants", tenant: name, area }),
    heading(name),
    card("Usage", usage, quota),
    keys,
    card("Erase", h("p", { class: "muted" }, warning), h("div", null, erase)),
  ];
}
