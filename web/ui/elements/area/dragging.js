import { carriesFiles, dropped } from "../upload/sources.js";

/** @typedef {import("../types.js").Entry} Entry */

const ENTRIES = "application/x-attache-entries";

/**
 * Lets files be dropped into a view, and its entries be dragged onto folders and breadcrumbs.
 * @param {HTMLElement} view
 * @param {import("./entry-list.js").EntryList} list
 * @param {object} handlers
 * @param {() => string | null} handlers.folder the one on show
 * @param {(entries: Entry[], folder: string | null) => void} handlers.move
 * @param {import("./uploading.js").Uploading["add"]} handlers.upload
 */
export function enableDragging(view, list, { folder, move, upload }) {
  /** @type {Entry[]} */
  let dragged = [];
  /** @type {Element | undefined} */
  let marked;

  /** @param {Element} [element] */
  function mark(element) {
    if (element === marked) return;
    marked?.classList.remove("drop-target");
    element?.classList.add("drop-target");
    marked = element;
  }

  /** @param {DragEvent} event */
  function folderUnder(event) {
    const target = /** @type {Element} */ (event.target);
    const crumb = target.closest("[data-folder]");
    if (crumb) return { element: crumb, id: crumb.getAttribute("data-folder") || null };
    const entry = list.entries[list.rows.indexAt(event) ?? -1];
    return entry && !entry.file ? { element: target.closest(".item") ?? target, id: entry.id } : null;
  }

  /**
   * Where a drop would go, if it is allowed there.
   * @param {DragEvent} event
   */
  function destination(event) {
    const under = folderUnder(event);
    if (carriesFiles(event)) return under ?? { element: list.element, id: folder() };
    if (!under || !event.dataTransfer?.types.includes(ENTRIES)) return null;
    const isIntoItself = dragged.some(({ id }) => id === under.id);
    return !isIntoItself && dragged.some(({ parent }) => parent !== under.id) ? under : null;
  }

  view.addEventListener("dragstart", (event) => {
    const entry = event.target instanceof Element && list.entries[list.rows.indexAt(event) ?? -1];
    if (!entry || !event.dataTransfer) return;
    dragged = list.selection.includes(entry) ? list.selection : [entry];
    event.dataTransfer.setData(ENTRIES, entry.id);
    event.dataTransfer.effectAllowed = "move";
  });
  for (const type of /** @type {const} */ (["dragenter", "dragover"])) {
    view.addEventListener(type, (event) => {
      const target = destination(event);
      mark(target?.element);
      if (target) event.preventDefault();
    });
  }
  view.addEventListener("dragleave", () => mark());
  view.addEventListener("dragend", () => {
    dragged = [];
    mark();
  });
  view.addEventListener("drop", (event) => {
    const target = destination(event);
    mark();
    if (!target) return;
    event.preventDefault();
    if (carriesFiles(event)) upload(dropped(event), target.id);
    else move(dragged, target.id);
  });
}
