// A tenant's legal holds.
import { AttacheError } from "../shared/server.js";
import { h } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { ask, labelled, openDialog, textInput, timeInput } from "./dialogs.js";
import { holderLink } from "./links.js";
import { PAGE_SIZE, facts, listRow, pagedList } from "./list.js";
import { faultOf } from "./names.js";
import { button, heading, time } from "./parts.js";
import { call, page, tenantPath } from "./session.js";

/**
 * @typedef {Record<"scope" | "reason" | "until", string | null>} Terms
 * @typedef {Terms & {name: string, created_at: string, placed_by: string}} Hold
 */

/**
 * @param {string} tenant
 * @param {Hold} [hold] none for a new one
 */
async function edit(tenant, hold) {
  const name = textInput({ required: true, value: hold?.name });
  const scope = textInput({ value: hold?.scope });
  const reason = h("textarea", { rows: 2 }, hold?.reason);
  const until = timeInput(hold?.until);
  const body = [
    !hold && labelled("Name", name),
    labelled("Scope", scope, "Such as areas/p1, records/job or records/job/42. Empty is the whole tenant."),
    labelled("Reason", reason),
    labelled("Until", until.input, "If empty, it stands until it is lifted."),
  ];

  async function save() {
    const chosen = hold?.name ?? name.value.trim();
    if (faultOf(chosen)) throw new Error(faultOf(chosen));
    const terms = { scope: scope.value.trim() || null, reason: reason.value || null, until: until.read() };
    // A new hold must not take the place of one that has its name.
    const headers = hold ? undefined : { "If-None-Match": "*" };
    await call("PUT", tenantPath(tenant, "holds", chosen), terms, { headers }).catch((error) => {
      const isTaken = error instanceof AttacheError && error.status === 412;
      throw isTaken ? new Error("A hold has this name.") : error;
    });
  }

  const title = hold ? `Change “${hold.name}”` : "New hold";
  return (await ask({ title, body, action: "Save" }, save)) && "The hold stands.";
}

/**
 * @param {string} tenant
 * @param {string} hold
 */
async function lift(tenant, hold) {
  const body = ["Cleanup then destroys the deleted files that only this hold has kept."];
  const question = { title: `Lift “${hold}”?`, body, action: "Lift", danger: true };
  return (await ask(question, () => call("DELETE", tenantPath(tenant, "holds", hold)))) && "Lifted.";
}

/**
 * @param {string} tenant
 * @param {string} hold
 * @returns {Promise<false>}
 */
async function showKept(tenant, hold) {
  const files = pagedList({
    read: (cursor) => page(tenantPath(tenant, "files"), { hold, cursor, limit: PAGE_SIZE }),
    row: ({ name, holder, size, state }) =>
      listRow(h("bdi", null, name), [facts(holder && holderLink(tenant, holder), bytes(size), state)]),
    empty: "It keeps no file yet.",
  });
  await files.load();
  const dialog = openDialog(`Kept by “${hold}”`, files.element, button("Done", () => dialog.close()));
  return false;
}

/** @param {{tenant: string}} route */
export async function holdsScreen({ tenant }) {
  /**
   * @param {Hold} hold
   * @returns {HTMLElement}
   */
  function row(hold) {
    const { name, scope, reason, until, created_at, placed_by } = hold;
    const place = scope ? holderLink(tenant, scope) : "The whole tenant";
    const lines = [
      facts(place, until ? ["until ", time(until)] : "until lifted"),
      reason,
      ["Placed ", time(created_at), " by ", placed_by],
    ];
    return listRow(
      h("bdi", null, name),
      lines,
      list.action("Files", name, () => showKept(tenant, name)),
      list.action("Change", name, () => edit(tenant, hold)),
      list.action("Lift", name, () => lift(tenant, name)),
    );
  }

  const list = pagedList({
    read: (cursor) => page(tenantPath(tenant, "holds"), { cursor, limit: PAGE_SIZE }),
    row,
    empty: "None. While a legal hold stands, no file in its scope is destroyed, deleted or not.",
  });
  await list.load();
  const top = heading("Holds", list.action("New hold", "", () => edit(tenant)));
  return [top, h("div", { class: "card" }, list.element)];
}
