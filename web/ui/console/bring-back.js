// Copies a deleted file back into its record, beside the files that are there.
import { fill, h } from "../shared/dom.js";
import { ask, labelled } from "./dialogs.js";
import { call } from "./session.js";

/**
 * @param {string} path the record's
 * @param {import("./history.js").FileDetail} file
 * @returns {Promise<string | null>} the field that it went into
 */
export async function bringBack(path, { id, name, field: former }) {
  /** @type {import("./record.js").RecordView} */
  const { fields } = await call("GET", path);
  const declared = Object.keys(fields).filter((field) => fields[field].rules);
  const open = declared.length > 0 ? declared : [...new Set([former ?? "file", ...Object.keys(fields)])];
  const options = open.map((field) => h("option", { value: field, selected: field === former }, field));
  const select = h("select", { onchange: describe }, options);
  const effect = h("span");

  function describe() {
    const { rules, files } = fields[select.value] ?? {};
    const replaced = rules?.max_files === 1 && files?.[0];
    if (replaced) fill(effect, `This field holds one file, so it replaces “${replaced.name}”.`);
    else fill(effect, "The field keeps its other files.");
  }

  describe();
  const body = [labelled("Into the field", select, effect)];
  const done = await ask({ title: `Bring back “${name}”?`, body, action: "Bring back" }, () => {
    const query = new URLSearchParams({ field: select.value, copy: id });
    return call("POST", `${path}/files?${query}`, undefined, { endless: true });
  });
  return done ? select.value : null;
}
