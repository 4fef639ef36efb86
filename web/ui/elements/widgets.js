import { resolve } from "../shared/server.js";
import { h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { reason, t } from "./words.js";

/** @typedef {import("../shared/icons.js").IconName} IconName */

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {{icon?: IconName, look?: string}} [options] The look `compact` drops the label where it is narrow.
 */
export function button(label, onclick, { icon: name, look = "" } = {}) {
  const props = { type: "button", class: `button ${look}`, title: look.includes("compact") && label };
  return h("button", { ...props, onclick: () => onclick() }, name && icon(name), h("span", null, label));
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  const props = { type: "button", class: "button quiet square", "aria-label": label, title: label };
  return h("button", { ...props, onclick: () => onclick() }, icon(name));
}

/**
 * The first click of a double click has often put something else under the pointer.
 * @param {HTMLElement} root
 */
export function ignoreSecondClicks(root) {
  /** @param {MouseEvent} event */
  const ignore = (event) => {
    const target = /** @type {Element} */ (event.target);
    if (event.detail < 2 || !target.closest("button, .item") || target.closest(".repeats, .check")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  root.addEventListener("click", ignore, { capture: true });
}

/**
 * @param {IconName} name
 * @param {string} title
 * @param {string} [text]
 */
export function notice(name, title, text) {
  return h("div", { class: "notice" }, icon(name), h("strong", null, title), text && h("p", null, text));
}

export function loading() {
  return h("div", { class: "notice loading", role: "status" }, h("div", { class: "spinner" }), t("loading"));
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failure(error, retry) {
  const element = notice("alert", t("notLoaded"), reason(error));
  element.setAttribute("role", "alert");
  element.append(button(t("tryAgain"), retry));
  return element;
}

/**
 * Without `--public-url` the server's links are paths. Any other path is the application's own.
 * @param {string} url
 */
export function address(url) {
  return url.startsWith("/v1/") ? resolve(url) : url;
}

/** @type {[RegExp, IconName][]} */
const ICONS = [
  [/^image\//, "image"],
  [/^video\//, "video"],
  [/^audio\//, "audio"],
  [/zip|x-tar|compressed|rar$/, "archive"],
  [/^text\/|pdf|json|word|opendocument\.text/, "text"],
];

/**
 * A file's thumbnail, or else an icon for its type. Null is a folder.
 * @param {import("./types.js").StoredFile | null} file
 */
export function picture(file) {
  const name = file ? (ICONS.find(([types]) => types.test(file.media_type))?.[1] ?? "file") : "folder";
  const box = h("span", { class: "picture" }, icon(name));
  if (file?.thumbnail_url) {
    const image = h("img", { alt: "", loading: "lazy", draggable: "false" });
    image.addEventListener("error", () => image.remove());
    image.addEventListener("load", () => box.classList.add("loaded"));
    image.src = address(file.thumbnail_url);
    box.append(image);
  }
  return box;
}

/**
 * Has the browser save what a signed link serves.
 * @param {string} url
 */
export function download(url) {
  h("a", { href: url, download: true }).click();
}
