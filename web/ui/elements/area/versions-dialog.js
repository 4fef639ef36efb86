import { fill, h } from "../../shared/dom.js";
import { sheetDialog } from "../dialogs.js";
import { preview } from "../preview.js";
import { chooser } from "../upload/sources.js";
import { button, download, iconButton, picture } from "../widgets.js";
import { bytes, dateTime, t } from "../words.js";

/** @typedef {import("../../../client/index.js").VersionData} Version */

/**
 * A document's history, from which an earlier content can be brought back.
 * @param {import("./area.js").Area} area
 * @param {import("../types.js").Entry} entry
 * @param {boolean} canWrite
 */
export function versionsDialog(area, entry, canWrite) {
  const client = area.client.entry(entry.id);
  const list = h("ul", { class: "rows" });
  const input = chooser({}, ({ files }) => {
    dialog.close();
    for (const { file } of files) area.uploading.replace(entry, file);
  });
  const upload = button(t("uploadVersion"), () => input.click(), { icon: "upload" });
  const body = [list, canWrite && h("div", null, upload, input)];
  const { dialog, attempt } = sheetDialog(area.element, t("versionsTitle", { name: entry.name }), ...body);

  async function load() {
    fill(list, (await client.versions().all()).map(row));
  }

  /** @param {Version} version */
  function row({ number, file, created_at, current, binned_at }) {
    const content = client.version(number);
    const restore = async () => {
      area.changed("replace", [await content.restore()]);
      await load();
      return t("restoredVersion", { number });
    };
    const title = t("version", { number });
    const onclick = () => preview(area.element, [{ name: entry.name, file, content }], 0);
    const props = { type: "button", class: "link", "aria-label": t("previewVersion", { number }), onclick };
    const state = current ? t("currentVersion") : binned_at && t("versionInBin");
    const facts = [state, dateTime(created_at), bytes(file.size)].filter(Boolean).join(" · ");
    const save = () => attempt(() => content.link().then(download));
    return h(
      "li",
      null,
      picture(file),
      h("div", null, binned_at ? title : h("button", props, title), h("small", null, facts)),
      !binned_at && iconButton("download", t("downloadVersion", { number }), save),
      canWrite && !current && iconButton("restore", t("restoreVersion", { number }), () => attempt(restore)),
    );
  }

  attempt(load);
}
