import { outermost } from "./bulk.js";
import { moveDialog } from "./move-dialog.js";
import { shareDialog } from "./share-dialog.js";
import { versionsDialog } from "./versions-dialog.js";

/** @typedef {import("../types.js").Right} Right */

/**
 * What the token allows with the selection, or with the folder if nothing is selected.
 * @param {import("./area.js").Area} area
 * @param {import("./entry-list.js").EntryList} list
 * @param {import("../types.js").Folder[] | undefined} trail none for the results of a search
 * @returns {(import("./location-bar.js").Action | false)[]}
 */
export function offersIn(area, list, trail) {
  const { actions, access } = area;
  const entries = list.selection;
  const one = entries.length === 1 && entries[0];
  const folder = trail?.at(-1)?.id ?? null;
  /** @param {Right} right on the entry itself, where `access.can(right, trail)` asks of its folder */
  const can = (right) => access.can(right, trail?.concat(one || []));
  const mayShare = !access.isVisit && can("share");
  const share = () => shareDialog(area, one || trail?.at(-1), can);

  if (entries.length === 0) {
    const zip = () => actions.downloadFolder(folder);
    // It is what a visitor has come for, so it keeps its label on a phone.
    const look = access.isVisit ? "labelled" : undefined;
    if (!trail) return [];
    return [
      mayShare && ["share", "share", share],
      list.entries.length > 0 && ["downloadZip", "download", zip, look],
    ];
  }

  // Files may have arrived since all were selected.
  const asWhole = () => list.refresh().then(() => (trail && list.isAllSelected ? { folder } : null));
  /** @param {string | null} to */
  const move = (to) => void actions.move(entries, to);
  const chooseFolder = () => {
    moveDialog(area.element, area.client, { entries: outermost(entries), from: trail ?? [], move });
  };
  const versioned = !access.isVisit && one && one.file !== null && one;
  return [
    ["download", "download", () => actions.download(entries, asWhole)],
    one && mayShare && ["share", "share", share],
    versioned && ["versions", "history", () => versionsDialog(area, versioned, can("write"))],
    one && access.can("write", trail) && ["rename", "rename", () => actions.rename(one)],
    access.can("write", trail) && ["move", "move", chooseFolder],
    access.can("delete", trail) && ["delete", "bin", () => actions.delete(entries)],
  ];
}
