// Saying what and where something is.

import { h } from "../../shared/dom.js";
import { icon } from "../../shared/icons.js";
import { t } from "../words.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {import("../types.js").Folder} Folder */

/** A longer trail is folded at any width. */
const MOST_CRUMBS = 4;

/** @param {Entry[]} entries */
export function describe(entries) {
  const [{ name = "" } = {}] = entries;
  return entries.length === 1 ? t("quoted", { name }) : t("items", { count: entries.length });
}

/** @param {string[]} names */
export function pathFromHome(names) {
  return [t("home"), ...names].join(" / ");
}

/**
 * The folder in an entry's `path`. It is cut at the start, since paths differ most at their end.
 * @param {Entry} entry
 */
export function folderOf({ path = "" }) {
  const text = pathFromHome(path.split("/").slice(0, -1));
  return h("span", { class: "path", title: text }, h("bdi", { dir: "ltr" }, text));
}

/**
 * Each crumb names its folder in `data-folder`, which is empty for the root.
 * @param {Folder[]} trail
 * @param {(trail: Folder[]) => void} go
 */
export function breadcrumbs(trail, go, root = t("home")) {
  const [first, ...rest] = [{ id: "", name: root }, ...trail].map(({ id, name }, depth) => {
    const props = { type: "button", class: "button quiet", "data-folder": id, title: name };
    const current = { "aria-current": depth === trail.length && "location" };
    const onclick = () => go(trail.slice(0, depth));
    const crumb = h("button", { ...props, ...current, onclick }, h("span", null, name));
    return depth === 0 ? [crumb] : [icon("right"), crumb];
  });
  if (rest.length < 2) return [first, ...rest].flat();
  const between = h("span", { class: "between" }, rest.slice(0, -1).flat());
  const onclick = () => {
    fold.classList.add("open");
    between.querySelector("button")?.focus();
  };
  const props = { type: "button", class: "button quiet", "aria-label": t("showPath") };
  const unfold = h("button", { ...props, onclick }, "…");
  const look = trail.length > MOST_CRUMBS ? "fold long" : "fold";
  const fold = h("span", { class: look }, h("span", { class: "unfold" }, icon("right"), unfold), between);
  return [...first, fold, ...rest.slice(-1).flat()];
}
