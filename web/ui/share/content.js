// What a visitor sees of a document, a folder or a record.
import "../../elements.js";
import { preview } from "../elements/preview.js";
import { commonStyles } from "../elements/styles/common.js";
import { overlayStyles } from "../elements/styles/overlays.js";
import { download } from "../elements/widgets.js";
import { reason } from "../elements/words.js";
import { connect, resolve } from "../shared/server.js";
import { h } from "../shared/dom.js";
import { bytes, count } from "../shared/format.js";

/** @typedef {import("../elements/types.js").Entry} Entry */
/** @typedef {import("../elements/types.js").StoredFile} StoredFile */

/**
 * @param {import("./visit.js").Admission} admission
 * @param {import("./visit.js").Visit} visit
 * @returns {Promise<Node | Node[]>}
 */
export async function contentOf({ tenant, scope, can }, { token }) {
  const client = connect(token).tenant(tenant);
  const [family, name, ...rest] = scope.split("/");
  /** @type {(tag: string, attributes: Record<string, string>) => HTMLElement} */
  const element = (tag, attributes) => Object.assign(h(tag, { tenant, ...attributes }), { token });
  /** @param {string} field */
  const fieldOf = (field) => element("attache-field", { record: `${name}/${rest[0]}`, field });
  const isArea = family === "areas";
  const whole = isArea ? element("attache-area", { area: name }) : fieldOf(rest[2] ?? "file");
  const title = h("h1", null, "Shared with you");

  if (!can.includes("read")) return inbox(whole);
  if (rest.length === 0) return [title, whole];
  if (isArea) {
    const content = client.area(name).entry(rest[1]);
    const entry = await content.get({ links: true });
    return entry.file ? oneDocument(entry, entry.file, content) : [h("h1", null, entry.name), whole];
  }
  if (rest[2]) return h("section", { class: "card" }, title, whole);

  const record = client.record(name, rest[0]);
  const fields = Object.keys((await record.get()).fields);
  const labelled = fields.flatMap((field) => [h("h2", null, field.replaceAll("_", " ")), fieldOf(field)]);
  const zip = () => record.archive().link().then(download);
  const content = fields.length > 0 ? [...labelled, ...actions({ "Download all": zip })] : whole;
  return h("section", { class: "card" }, title, content);
}

/** @param {HTMLElement} target */
function inbox(target) {
  const status = h("p", { class: "sent", role: "status" });
  let sent = 0;
  target.addEventListener("change", () => (status.textContent = `Sent ${count((sent += 1), "file")}.`));
  const hint = h("p", { class: "muted" }, "Other people who have this link cannot see what you send.");
  return h("section", { class: "card" }, h("h1", null, "Send files"), hint, target, status);
}

/**
 * It opens no preview by itself, since that would use up a download.
 * @param {Entry} entry
 * @param {StoredFile} file
 * @param {import("../../client/index.js").Content} content
 */
function oneDocument(entry, file, content) {
  // The preview has the elements' styles, which must not meet the page's.
  const [overlay, frame] = [h("div"), h("div", { class: "frame" })];
  const root = overlay.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [commonStyles, overlayStyles];
  root.append(frame);
  const buttons = actions({
    Download: () => content.link().then(download),
    Preview: async () => preview(frame, [{ name: entry.name, file, content }], 0),
  });
  const picture = file.thumbnail_url && h("img", { src: resolve(file.thumbnail_url), alt: "" });
  const size = h("p", { class: "muted" }, bytes(file.size));
  return [h("section", { class: "card" }, picture, h("h1", null, entry.name), size, buttons), overlay];
}

/** @param {Record<string, () => Promise<unknown>>} offers The first is the main one. */
function actions(offers) {
  const problem = h("p", { class: "error", role: "alert" });
  const buttons = Object.entries(offers).map(([label, run], index) => {
    const onclick = () => run().then(() => "", reason).then((text) => (problem.textContent = text));
    return h("button", { type: "button", class: index === 0 && "primary", onclick }, label);
  });
  return [h("div", { class: "actions" }, buttons), problem];
}
