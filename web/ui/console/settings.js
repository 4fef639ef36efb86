// The settings of the deployment or of one tenant, as the server declares them.
import { AttacheError } from "../shared/server.js";
import { fill, h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { card, explain, heading, words } from "./parts.js";
import { href } from "./route.js";
import { call, session, tenantPath } from "./session.js";
import { SettingField } from "./setting-field.js";

/** @import { Change, Setting } from "./setting-field.js" */

/** What was left unsaved on each form, by its path. @type {Map<string, Record<string, Change>>} */
const drafts = new Map();
session.addEventListener("change", () => drafts.clear());
window.addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

/** @param {import("./route.js").Route} route */
export async function settingsScreen(route) {
  const tenant = route.scope === "tenant" ? route.tenant : undefined;
  const path = tenant ? tenantPath(tenant, "settings") : "v1/settings";
  const { items } = await call("GET", path);
  /**
   * @param {string | undefined} scope
   * @param {string} text
   */
  const tab = (scope, text) =>
    h("a", { href: href({ ...route, scope }), "aria-current": !scope === !tenant && "page" }, text);
  const tabs = [tab(undefined, "Deployment"), route.tenant && tab("tenant", `Tenant ${route.tenant}`)];
  const lead = tenant
    ? "These apply to this tenant alone. What you leave unset follows the deployment."
    : "These apply to every tenant that has no value of its own, as soon as you save.";
  return [
    heading("Settings"),
    h("nav", { class: "tabs", "aria-label": "Whose settings" }, tabs),
    h("p", { class: "muted" }, lead),
    settingsForm(path, items, tenant ? "Deployment" : "Default"),
  ];
}

/**
 * @param {string} path
 * @param {Setting[]} settings
 * @param {string} fallbackName
 */
function settingsForm(path, settings, fallbackName) {
  const fields = settings.map((setting) => new SettingField(setting, fallbackName, noteChanges));
  const outcome = h("p", { role: "status" });
  const discard = h("button", { type: "button", onclick: () => adopt(settings) }, "Discard");
  const save = h("button", { class: "primary" }, "Save changes");

  function noteChanges() {
    /** @type {Record<string, Change>} */
    const changes = {};
    for (const { key, change } of fields) if (change !== undefined) changes[key] = change;
    const pending = Object.keys(changes).length;
    if (pending > 0) drafts.set(path, changes);
    else drafts.delete(path);
    fill(outcome, pending > 0 ? count(pending, "unsaved change") : "No unsaved changes");
    save.ariaDisabled = discard.ariaDisabled = pending > 0 ? null : "true";
  }

  /** @param {Setting[]} stored */
  function adopt(stored) {
    settings = stored;
    for (const setting of stored) fields.find(({ key }) => key === setting.key)?.show(setting);
    noteChanges();
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaDisabled) return;
    save.ariaDisabled = "true";
    try {
      adopt((await call("PATCH", path, drafts.get(path))).items);
      fill(outcome, "Saved.");
    } catch (error) {
      noteChanges();
      const atFault = fields.find(({ key }) => error instanceof AttacheError && key === error.field);
      atFault?.refuse(explain(error));
      fill(outcome, h("span", { class: "error" }, atFault ? "Nothing was saved." : explain(error)));
    }
  }

  const draft = drafts.get(path) ?? {};
  for (const field of fields) if (field.key in draft) field.propose(draft[field.key]);
  noteChanges();
  const groups = [...new Set(fields.map(({ group }) => group))].map((name) =>
    card(words(name), fields.filter(({ group }) => group === name).map(({ element }) => element)),
  );
  const bar = h("div", { class: "save-bar" }, outcome, discard, save);
  return h("form", { class: "settings", onsubmit }, groups, bar);
}
