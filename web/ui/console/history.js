// Every file that a holder has or had, with the states that it went through.
import { fill, h } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { actionButton, table, time } from "./parts.js";
import { page, tenantPath } from "./session.js";

/**
 * @typedef {object} FileDetail
 * @property {string} id
 * @property {string | null} name
 * @property {string | null} field
 * @property {number} size
 * @property {string} state
 * @property {{at: string, state: string, actor: string, reason: string, detail?: string}[]} history
 */

/**
 * @param {string} tenant
 * @param {string} holder such as `records/job/42`
 */
export function fileHistory(tenant, holder) {
  const list = h("div");
  const outcome = h("p", { role: "status" });
  const more = actionButton({ text: "Show more", outcome }, () => load(true));
  /** @type {string | undefined} */
  let cursor;

  async function load(onward = false) {
    const query = { holder, cursor: onward ? cursor : undefined };
    const { items, next } = await page(tenantPath(tenant, "files"), query);
    const opened = new Set([...list.querySelectorAll("[open]")].map((details) => details.id));
    const entries = items.map((file) => entry(file, opened.has(file.id)));
    if (onward) list.append(...entries);
    else fill(list, entries.length > 0 ? entries : h("p", { class: "muted" }, "It has never held a file."));
    cursor = next ?? undefined;
    more.hidden = !next;
  }

  return { element: h("div", { class: "history" }, list, more, outcome), load };
}

/**
 * @param {FileDetail} file
 * @param {boolean} open
 */
function entry({ id, name, field, size, state, history }, open) {
  const events = history.map((it) => [time(it.at), it.state, it.detail ?? it.reason, it.actor]);
  return h(
    "details",
    { id, open },
    h(
      "summary",
      null,
      icon("right"),
      h("bdi", null, name || "Unnamed file"),
      h("span", { class: "muted" }, [field, bytes(size)].filter(Boolean).join(" · ")),
      h("span", { class: "chip", "data-state": state }, state),
    ),
    table(["When", "State", "Why", "By"], events),
    h("p", { class: "muted" }, "File id ", h("code", null, id)),
  );
}
