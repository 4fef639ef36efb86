import { AttacheError } from "../shared/server.js";
import { fill, h } from "../shared/dom.js";
import { present } from "./dialogs.js";
import { download, failure, iconButton, loading, notice } from "./widgets.js";
import { bytes, t } from "./words.js";

/** @typedef {import("./types.js").StoredFile} StoredFile */
/** @typedef {import("../../client/index.js").Content} Content */
/** @typedef {{name: string, file: StoredFile, content: Content}} Previewed */

const TEXT_BYTES = 256 * 1024;
const TEXT_TYPES = /^text\/|[/+](json|xml|yaml|x-sql)$|^message\/rfc822$/;
/** Few browsers draw these images, and a phone shows no PDF in a frame. */
const DRAWN_BY_SERVER = /\/(tiff|heic|heif|pdf)$/;
const INLINE = { inline: true };
const LARGEST_THUMBNAIL = { thumbnail: { width: 2048, height: 2048 } };

/**
 * Shows one of several files, with a way to its neighbours.
 * @param {Element} host
 * @param {Previewed[]} files
 * @param {number} index
 */
export function preview(host, files, index) {
  const title = h("h2");
  const size = h("span", { class: "muted" });
  const stage = h("div", { class: "stage" });
  /** @param {unknown} error */
  const fail = (error) => fill(stage, failure(error, () => step(0)));

  /** @param {number} distance */
  async function step(distance) {
    index = (index + distance + files.length) % files.length;
    const shown = files[index];
    title.textContent = shown.name;
    size.textContent = bytes(shown.file.size);
    dialog.setAttribute("aria-label", shown.name);
    fill(stage, loading());
    try {
      const view = await render(shown);
      if (shown === files[index]) fill(stage, view);
    } catch (error) {
      if (shown === files[index]) fail(error);
    }
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    // A player and a text have their own use for the arrows.
    if (stage.contains(/** @type {Node} */ (event.target))) return;
    if (event.key === "ArrowLeft") step(-1);
    if (event.key === "ArrowRight") step(1);
  }

  const close = iconButton("close", t("close"), () => dialog.close());
  close.autofocus = true;
  const steps = [
    iconButton("left", t("previous"), () => step(-1)),
    iconButton("right", t("next"), () => step(1)),
  ];
  const bar = h(
    "div",
    { class: "preview-bar" },
    title,
    size,
    files.length > 1 && h("div", { class: "repeats" }, steps),
    iconButton("download", t("download"), () => files[index].content.link().then(download, fail)),
    close,
  );
  const dialog = h("dialog", { class: "preview", onkeydown }, bar, stage);
  // The browser's viewer of PDFs keeps every key to itself, Escape too, so it is not left the focus.
  const keepFocus = () => {
    if (stage.querySelector("iframe")) setTimeout(() => document.hasFocus() && close.focus());
  };
  window.addEventListener("blur", keepFocus);
  dialog.addEventListener("close", () => window.removeEventListener("blur", keepFocus));
  step(0);
  present(host, dialog);
}

/** @param {Previewed} previewed */
async function render({ name, file, content }) {
  const type = file.media_type;
  if (TEXT_TYPES.test(type)) return renderText(file, content);
  if (type === "application/pdf" && navigator.pdfViewerEnabled) {
    return renderPdf(name, await content.link(INLINE));
  }
  /** @param {Event} event */
  const onerror = (event) => /** @type {Element} */ (event.target).replaceWith(noPreview());
  const [family] = type.split("/");
  const isDrawn = DRAWN_BY_SERVER.test(type) && file.has_thumbnail;
  if (family === "image" || isDrawn) {
    return h("img", { src: await content.link(isDrawn ? LARGEST_THUMBNAIL : INLINE), alt: name, onerror });
  }
  if (family !== "video" && family !== "audio") return noPreview();
  return h(family, { src: await content.link(INLINE), controls: true, "aria-label": name, onerror });
}

/**
 * @param {string} title
 * @param {string} src
 */
function renderPdf(title, src) {
  const whole = h("a", { href: src, target: "_blank", rel: "noreferrer" }, t("openInTab"));
  return h("div", { class: "pdf" }, h("iframe", { src, title, tabindex: -1 }), whole);
}

function noPreview() {
  return notice("file", t("noPreview"), t("noPreviewText"));
}

/**
 * Markup, HTML and SVG included, is shown as its source.
 * @param {StoredFile} file
 * @param {Content} content
 */
async function renderText(file, content) {
  if (file.size === 0) return notice("text", t("emptyFile"));
  const isCut = file.size > TEXT_BYTES;
  const headers = isCut ? { Range: `bytes=0-${TEXT_BYTES - 1}` } : undefined;
  const response = await fetch(await content.link(INLINE), { headers });
  if (!response.ok) throw AttacheError.from(response.status, await response.text());
  // The server names UTF-8 and UTF-16. To a browser, any other text is Windows-1252.
  const [, charset = "windows-1252"] = (response.headers.get("Content-Type") ?? "").split("charset=");
  const text = new TextDecoder(charset).decode(await response.arrayBuffer(), { stream: isCut });
  const rest = isCut && h("em", null, "\n\n", t("textIsCut", { size: bytes(TEXT_BYTES) }));
  return h("pre", { tabindex: 0 }, text, rest);
}
