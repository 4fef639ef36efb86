// A tenant's keys.
import { h } from "../shared/dom.js";
import { ask, labelled, showToCopy, textInput } from "./dialogs.js";
import { PAGE_SIZE, facts, listRow, pagedList } from "./list.js";
import { card, time } from "./parts.js";
import { call, page, tenantPath } from "./session.js";

/** @param {string} tenant */
export async function keysCard(tenant) {
  const path = tenantPath(tenant, "keys");

  async function create() {
    const name = textInput();
    const body = [labelled("Name", name, "A reminder of what the key is for.")];
    const make = () => call("POST", path, { name: name.value.trim() || null });
    const made = await ask({ title: "New key", body, action: "Make the key" }, make);
    if (!made) return false;
    const help = "It is shown only this once.";
    await showToCopy({ title: "The new key", label: "Key", value: made.key, help });
    return "The key is made.";
  }

  /**
   * @param {{id: string, name: string | null, created_at: string}} key
   * @returns {HTMLElement}
   */
  function row({ id, name, created_at }) {
    const title = name ?? "Unnamed key";
    const body = ["It stops working at once, and so do the tokens, links and shares that it made."];
    const question = { title: `Revoke “${title}”?`, body, action: "Revoke", danger: true };
    const revoke = async () => (await ask(question, () => call("DELETE", `${path}/${id}`))) && "Revoked.";
    const lines = [facts(["Made ", time(created_at)], h("code", null, id))];
    return listRow(h("bdi", null, title), lines, list.action("Revoke", name ?? id, revoke));
  }

  const list = pagedList({
    read: (cursor) => page(path, { cursor, limit: PAGE_SIZE }),
    row,
    empty: "None. A key lets a back end reach this tenant and no other.",
  });
  await list.load();
  return card("Keys", list.element, h("div", null, list.action("New key", "", create)));
}
