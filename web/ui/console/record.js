// One record: its fields, its data and its files' history.
import { fill, h } from "../shared/dom.js";
import { bringBack } from "./bring-back.js";
import { indentMember } from "./exact-json.js";
import { fileHistory } from "./history.js";
import { backLink } from "./links.js";
import { nameForm } from "./names.js";
import { card, failure, heading } from "./parts.js";
import { adminKey, page, readText, tenantPath } from "./session.js";

/** @import { FieldElement } from "../elements/field/element.js" */

/**
 * @typedef {{max_files: number | null}} Rules
 * @typedef {{count: number, bytes: number, files: {name: string}[], rules: Rules | null}} Field
 * @typedef {{id: string, revision: number, data: object | null, fields: Record<string, Field>}} RecordView
 */

/**
 * A deleted record and a row of a tracked table have no revision, as one that was never written.
 * @param {string} tenant
 * @param {string} holder
 * @param {RecordView} record
 */
async function standing(tenant, holder, { revision, fields }) {
  if (revision > 0) return `Revision ${revision}`;
  if (Object.values(fields).some(({ count }) => count > 0)) return "Tracked row";
  const [events, files] = await Promise.all([
    page(tenantPath(tenant, "events"), { holder, order: "newest", limit: "1" }),
    page(tenantPath(tenant, "files"), { holder, order: "changed", limit: "1" }),
  ]);
  /** @type {import("./history.js").FileDetail["history"]} */
  const steps = files.items[0]?.history ?? [];
  if (events.items[0]?.type === "record.deleted") return "Deleted";
  return steps.some(({ reason }) => reason === "record deleted") ? "Deleted" : "Empty";
}

/** @param {import("./route.js").Route & {tenant: string, type: string, id: string}} route */
export async function recordScreen({ screen, tenant, area, type, id }) {
  const name = `${type}/${id}`;
  const holder = `records/${name}`;
  const path = tenantPath(tenant, "records", type, id);
  const state = h("span", { class: "chip" });
  const data = h("div");
  const problem = h("p", { role: "alert" });
  const fields = h("div", { class: "fields" });
  /** @type {Map<string, FieldElement>} */
  const elements = new Map();
  const history = fileHistory(tenant, holder, async (file) => {
    const field = await bringBack(path, file);
    if (!field) return false;
    await Promise.all([elements.get(field)?.refresh(), load()]);
    return `“${file.name}” is back in ${field}.`;
  });

  /** Gives whether the type is declared, and so takes no other field. */
  async function load() {
    const json = await readText(path, adminKey());
    /** @type {RecordView} */
    const record = JSON.parse(json);
    const declared = Object.values(record.fields).some(({ rules }) => rules);
    fill(state, await standing(tenant, holder, record));
    const none = h("p", { class: "muted" }, "This record has no data.");
    fill(data, record.data ? h("pre", null, indentMember(json, "data")) : none);
    fill(problem);
    for (const [field, { rules }] of Object.entries(record.fields)) showField(field, declared && !rules);
    return declared;
  }

  /** @param {string} field */
  function showField(field, closed = false) {
    if (elements.has(field)) return;
    const onchange = () =>
      Promise.all([load(), history.refresh()]).catch((error) => fill(problem, failure(error)));
    const props = { tenant, record: name, field, closed, onchange };
    const element = /** @type {FieldElement} */ (h("attache-field", props));
    element.token = adminKey();
    elements.set(field, element);
    const note = closed && h("p", { class: "muted" }, "The type no longer has this field.");
    fields.append(h("div", { role: "group", "aria-label": field }, h("h3", null, field), note, element));
  }

  const [declared] = await Promise.all([load(), history.load()]);
  const addField = nameForm({ label: "New field", action: "Add" }, (field) => {
    showField(field);
    addField.reset();
  });
  return [
    backLink("Records", { screen, tenant, area, type }),
    heading(name, state),
    problem,
    h("div", { class: "columns" }, card("Fields", fields, !declared && addField), card("Data", data)),
    card("File history", history.element),
  ];
}
