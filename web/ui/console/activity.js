// The events of one tenant or of all, newest first.
import { h } from "../shared/dom.js";
import { labelled, textInput } from "./dialogs.js";
import { holderLink, scopeTabs, scopedTenant } from "./links.js";
import { PAGE_SIZE, facts, listRow, pagedList } from "./list.js";
import { chip, failure, heading, time, words } from "./parts.js";
import { go } from "./route.js";
import { page, tenantPath } from "./session.js";

/**
 * @typedef {{name: string | null} | null} Named
 * @typedef {object} FeedEvent
 * @property {string} type
 * @property {string} time
 * @property {string} actor
 * @property {string | null} tenant
 * @property {string | null} holder
 * @property {Named} file
 * @property {Named} entry
 * @property {Named} [key]
 * @property {Named} [hold]
 * @property {Named} [previous]
 * @property {{scope: string}} [share]
 * @property {Record<string, unknown>} [settings]
 */

const FAMILIES = ["file", "record", "entry", "version", "area", "share", "hold", "key", "settings", "tenant"];

/** @param {FeedEvent} event */
function subjectOf({ file, entry, key, hold, previous, share, settings }) {
  const named = entry ?? file ?? key ?? hold;
  const wasRenamed = named?.name && previous?.name && previous.name !== named.name;
  if (wasRenamed) return `${previous.name} → ${named.name}`;
  if (named) return named.name ?? "No name";
  const changes = Object.entries(settings ?? {}).map(([name, value]) => `${name}: ${value ?? "reset"}`);
  return share?.scope ?? changes.join(", ");
}

/** @param {import("./route.js").Route} route */
function filterForm(route) {
  const families = FAMILIES.map((family) => `${family}.*`);
  const types = new Set([...families, "file.downloaded", route.type ?? ""].filter(Boolean).sort());
  const options = [...types].map((it) => h("option", { selected: it === route.type }, it));
  const type = h("select", null, h("option", { value: "" }, "All"), options);
  const holder = textInput({ value: route.holder, placeholder: "records/job/42" });
  const actor = textInput({ value: route.actor });
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    go({ ...route, type: type.value, holder: holder.value.trim(), actor: actor.value.trim() });
  };
  const inputs = [labelled("Type", type), labelled("Record or area", holder), labelled("Actor", actor)];
  return h("form", { class: "filters", onsubmit }, inputs, h("button", null, "Show"));
}

/** @param {import("./route.js").Route} route */
export async function activityScreen(route) {
  const tenant = scopedTenant(route);
  const path = tenant ? tenantPath(tenant, "events") : "v1/events";
  const query = { type: route.type, holder: route.holder, actor: route.actor, order: "newest" };
  const list = pagedList({
    async read(after) {
      const { items, next, more } = await page(path, { ...query, after, limit: PAGE_SIZE });
      return { items, next: more ? next : null };
    },
    /** @param {FeedEvent} event */
    row(event) {
      const { holder, tenant: owner } = event;
      const where = [!tenant && owner && h("bdi", null, owner), owner && holder && holderLink(owner, holder)];
      const line = facts(time(event.time), ["by ", h("bdi", null, event.actor)], ...where);
      return listRow([chip(words(event.type.replace(".", " "))), h("bdi", null, subjectOf(event))], [line]);
    },
    empty: "No event was found.",
  });
  // A filter that the server refuses has to stay on screen, to be corrected.
  const refusal = await list.load().catch((error) => h("p", { role: "alert" }, failure(error)));
  const events = h("div", { class: "card" }, refusal ?? list.element);
  return [heading("Activity"), scopeTabs(route, "All tenants"), filterForm(route), events];
}
