// Saying where something is.

import { h } from "../../shared/dom.js";
import { icon } from "../../shared/icons.js";

/** @typedef {import("../types.js").Folder} Folder */

export const ROOT = "Home";

/**
 * The folder in an entry's `path`.
 * @param {import("../types.js").Entry} entry
 */
export function folderOf({ path = "" }) {
  return [ROOT, ...path.split("/").slice(0, -1)].join(" / ");
}

/**
 * Each crumb names its folder in `data-folder`, which is empty for the root.
 * @param {Folder[]} trail
 * @param {(trail: Folder[]) => void} go
 */
export function breadcrumbs(trail, go, root = ROOT) {
  return [{ id: "", name: root }, ...trail].flatMap(({ id, name }, depth) => {
    const props = { type: "button", class: "button quiet", "data-folder": id };
    const current = { "aria-current": depth === trail.length && "location" };
    const onclick = () => go(trail.slice(0, depth));
    const crumb = h("button", { ...props, ...current, onclick }, h("span", null, name));
    return depth === 0 ? [crumb] : [icon("right"), crumb];
  });
}
