import { fill, h } from "../../shared/dom.js";
import { formDialog } from "../dialogs.js";
import { button, failure, loading, notice } from "../widgets.js";
import { t } from "../words.js";
import { breadcrumbs, describe } from "./places.js";

/** @typedef {import("../types.js").Folder} Folder */

const PAGE = 200;

/**
 * Lets the user walk to the folder that entries are to move to.
 * @param {Element} host
 * @param {import("../types.js").AreaClient} client
 * @param {{entries: import("../types.js").Entry[], from: Folder[], move: (to: string | null) => void}} task
 */
export function moveDialog(host, client, { entries, from, move }) {
  const moving = new Set(entries.map(({ id }) => id));
  const crumbs = h("nav", { class: "crumbs", "aria-label": t("destination") });
  const folders = h("div", { class: "folders", tabindex: -1 });
  let trail = from;
  const destination = () => trail.at(-1)?.id ?? null;
  const confirm = formDialog(host, {
    title: t("moveTitle", { items: describe(entries) }),
    body: [crumbs, folders],
    action: t("moveHere"),
    submit: () => move(destination()),
  });

  /** @param {Folder[]} to */
  function go(to) {
    trail = [...to];
    confirm.disabled = entries.every(({ parent }) => parent === destination());
    fill(crumbs, breadcrumbs(trail, go));
    fill(folders, loading());
    list([], null);
  }

  /**
   * @param {HTMLElement[]} earlier
   * @param {string | null} cursor
   */
  async function list(earlier, cursor) {
    const at = trail;
    folders.focus();
    try {
      const children = client.entries({ parent: destination(), sort: "natural", limit: PAGE });
      const { items, next } = await children.page(cursor);
      if (at !== trail) return;
      const found = items
        .filter(({ id, file }) => !file && !moving.has(id))
        .map((folder) => button(folder.name, () => go([...at, folder]), { icon: "folder", look: "quiet" }));
      const all = [...earlier, ...found];
      // Folders come first, so a page that ends in a document has the last of them.
      const more = next && !items.at(-1)?.file && button(t("showMore"), () => list(all, next));
      fill(folders, all.length > 0 || more ? [...all, more] : notice("folder", t("noFolders")));
    } catch (error) {
      if (at === trail) fill(folders, failure(error, () => list(earlier, cursor)));
    }
  }

  go(from);
}
