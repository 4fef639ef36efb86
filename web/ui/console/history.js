// Every file that a record has or had, with the states that it went through.
import { h } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { PAGE_SIZE, pagedList } from "./list.js";
import { table, time } from "./parts.js";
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

const DELETED = ["detached", "discarding", "retired", "failed"];

/**
 * An erased file has lost its name.
 * @param {FileDetail} file
 */
function isRecoverable({ name, state, history }) {
  return Boolean(name) && DELETED.includes(state) && history.some((step) => step.state === "attached");
}

/**
 * @param {string} tenant
 * @param {string} holder such as `records/job/42`
 * @param {(file: FileDetail) => Promise<string | false>} bringBack
 */
export function fileHistory(tenant, holder, bringBack) {
  /** @param {FileDetail} file */
  function row(file) {
    const open = Boolean(document.getElementById(file.id)?.hasAttribute("open"));
    const action = isRecoverable(file) && list.action("Bring back", file.name ?? "", () => bringBack(file));
    return h("li", { class: "history", tabindex: -1 }, entry(file, open), action);
  }
  /** @type {ReturnType<typeof pagedList<FileDetail>>} */
  const list = pagedList({
    read: (cursor) =>
      page(tenantPath(tenant, "files"), { holder, order: "changed", cursor, limit: PAGE_SIZE }),
    row,
    empty: "No file of this record is known.",
  });
  return list;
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
      h("span", { class: "chip", "data-state": state }, state),
      h("span", { class: "muted" }, [field, bytes(size)].filter(Boolean).join(" · ")),
    ),
    table(["When", "State", "Why", "By"], events),
    h("p", { class: "muted" }, "File id ", h("code", null, id)),
  );
}
