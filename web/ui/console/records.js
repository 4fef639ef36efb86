// The record types that are in use or declared, and the records of one type.
import { h } from "../shared/dom.js";
import { bytes, count } from "../shared/format.js";
import { searchAmong, switcher } from "./chooser.js";
import { PAGE_SIZE } from "./list.js";
import { nameForm } from "./names.js";
import { blank, heading, table } from "./parts.js";
import { recordScreen } from "./record.js";
import { go, href } from "./route.js";
import { gather, page, tenantPath } from "./session.js";

/** @typedef {import("./route.js").Route & {tenant: string}} Route */

const MAX_TABS = 12;

/** @param {Route} route */
export async function recordsScreen(route) {
  const { screen, tenant, area, id, cursor } = route;
  if (route.type && id) return recordScreen({ ...route, type: route.type, id });

  // Those in use come first, so that the screen opens on a type that has records.
  const paths = [tenantPath(tenant, "records"), "v1/record-types"];
  const lists = await Promise.all(paths.map((path) => gather(path)));
  const types = lists.flat().map((item) => /** @type {string} */ (item.type));
  const type = route.type || types[0];
  if (!type) {
    const text = "A record is one of your application's objects, such as job/42. Its first file creates it.";
    const form = nameForm({ label: "Record type", primary: true }, (name) => go({ ...route, type: name }));
    return [heading("Records"), blank("records", "No records yet", text, form)];
  }

  const list = { screen, tenant, area, type };
  const records = await page(tenantPath(tenant, "records", type), { limit: PAGE_SIZE, cursor });
  const byId = nameForm({ label: "Record id", slashes: true }, (name) => go({ ...list, id: name }));
  const rows = records.items.map((record) => row(list, record));
  return [
    heading("Records", byId),
    typeChoice(list, [...new Set([...types, type])]),
    rows.length > 0
      ? h("div", { class: "card flush records" }, table(["Id", "Fields", "Size", "Revision"], rows))
      : blank("records", "No records here", "Open one by its id to give it its first file."),
    h(
      "div",
      { class: "pager" },
      cursor ? h("a", { class: "button", href: href(list) }, "First page") : null,
      records.next && h("a", { class: "button", href: href({ ...list, cursor: records.next }) }, "Next page"),
    ),
  ];
}

/**
 * @param {Route} list
 * @param {string[]} types
 */
function typeChoice(list, types) {
  if (types.length > MAX_TABS) {
    const startSearch = () => searchAmong(types.map((name) => ({ name })));
    /** @param {string} type */
    const onChoose = (type) => go({ ...list, type });
    return h("div", null, switcher({ noun: "Type", current: list.type, startSearch, onChoose }));
  }
  const tabs = types.map((type) =>
    h("a", { href: href({ ...list, type }), "aria-current": type === list.type && "page" }, type),
  );
  return h("nav", { class: "tabs", "aria-label": "Record types" }, tabs);
}

/**
 * @param {Route} list
 * @param {import("./record.js").RecordView} record
 */
function row(list, { id, revision, fields }) {
  const filled = Object.entries(fields).filter(([, field]) => field.count > 0);
  const chips = filled.map(([name, field]) => {
    const files = h("span", { class: "muted" }, count(field.count, "file"));
    return h("span", { class: "chip" }, h("bdi", null, name), files);
  });
  return [
    h("a", { href: href({ ...list, id }) }, id),
    h("div", { class: "chips" }, chips.length > 0 ? chips : h("span", { class: "muted" }, "No files")),
    bytes(filled.reduce((sum, [, field]) => sum + field.bytes, 0)),
    revision,
  ];
}
