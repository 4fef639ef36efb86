// One record: its fields, its data and its files' history.
import { fill, h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { fileHistory } from "./history.js";
import { nameForm } from "./names.js";
import { card, explain, heading } from "./parts.js";
import { href } from "./route.js";
import { adminKey, call, tenantPath } from "./session.js";

/**
 * @typedef {object} RecordView
 * @property {string} id
 * @property {number} revision
 * @property {object | null} data
 * @property {Record<string, {count: number, bytes: number, rules: object | null}>} fields
 */

/** @param {import("./route.js").Route & {tenant: string, type: string, id: string}} route */
export async function recordScreen({ screen, tenant, area, type, id }) {
  const name = `${type}/${id}`;
  const revision = h("span", { class: "chip" });
  const data = h("div");
  const problem = h("p", { class: "error", role: "alert" });
  const history = fileHistory(tenant, `records/${name}`);

  async function load() {
    const path = tenantPath(tenant, "records", type, id);
    /** @type {[RecordView, void]} */
    const [record] = await Promise.all([call("GET", path), history.load()]);
    fill(revision, record.revision > 0 ? `Revision ${record.revision}` : "Never written");
    const json = record.data && JSON.stringify(record.data, null, 2);
    fill(data, json ? h("pre", null, json) : h("p", { class: "muted" }, "This record has no data."));
    fill(problem);
    return record;
  }

  const fields = h("div", { class: "fields" });
  const shown = new Set();
  /** @param {string} field */
  function showField(field) {
    if (shown.has(field)) return;
    shown.add(field);
    const onchange = () => load().catch((error) => fill(problem, explain(error)));
    const element = h("attache-field", { tenant, record: name, field, onchange });
    Object.assign(element, { token: adminKey() });
    fields.append(h("div", { role: "group", "aria-label": field }, h("h3", null, field), element));
  }

  const record = await load();
  Object.keys(record.fields).forEach(showField);
  // A declared type takes no other field.
  const declared = Object.values(record.fields).some(({ rules }) => rules);
  const addField = nameForm({ label: "New field", action: "Add" }, (field) => {
    showField(field);
    addField.reset();
  });
  return [
    h("a", { class: "back", href: href({ screen, tenant, area, type }) }, icon("left"), "Records"),
    heading(name, revision),
    problem,
    h("div", { class: "columns" }, card("Fields", fields, !declared && addField), card("Data", data)),
    card("File history", history.element),
  ];
}
