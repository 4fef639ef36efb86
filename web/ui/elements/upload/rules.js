import { bytes, t } from "../words.js";

/** @typedef {import("../types.js").Access} Access */
/** @typedef {import("../types.js").Rules} Rules */

/** @type {Rules} */
export const NO_RULES = { accept: [], max_bytes: null, max_files: null };

/**
 * The server turns extensions into media types, and users would not recognise these ones.
 * @type {Record<string, string | undefined>}
 */
const EXTENSIONS = {
  "application/msword": "doc",
  "application/vnd.ms-excel": "xls",
  "application/vnd.ms-powerpoint": "ppt",
  "application/vnd.oasis.opendocument.presentation": "odp",
  "application/vnd.oasis.opendocument.spreadsheet": "ods",
  "application/vnd.oasis.opendocument.text": "odt",
  "application/vnd.openxmlformats-officedocument.presentationml.presentation": "pptx",
  "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
  "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
  "application/x-7z-compressed": "7z",
  "audio/mpeg": "mp3",
  "image/svg+xml": "svg",
  "text/plain": "txt",
  "video/quicktime": "mov",
};

/** @type {Record<string, import("../words.js").Key | undefined>} */
const FAMILIES = { "image/*": "anyImage", "video/*": "anyVideo", "audio/*": "anyAudio", "text/*": "anyText" };

/** @param {string} kind a media type, a family or an extension */
function shortName(kind) {
  const family = FAMILIES[kind];
  return family ? t(family) : (EXTENSIONS[kind] ?? kind.replace(/^\w+\/(x-|vnd\.)?(?!\*)/, ""));
}

/**
 * @param {Rules} rules
 * @param {Pick<Access, "maxBytes">} access
 */
export function sizeLimit(rules, access) {
  return Math.min(rules.max_bytes ?? Infinity, access.maxBytes ?? Infinity);
}

/**
 * Such as "any image · up to 5 MiB".
 * @param {Rules} rules
 * @param {Pick<Access, "maxBytes">} access
 */
export function summarise(rules, access) {
  const limit = sizeLimit(rules, access);
  const most = rules.max_files ?? 0;
  const kinds = rules.accept.map(shortName);
  const size = limit < Infinity && t("upToSize", { size: bytes(limit) });
  return [kinds.join(", "), size, most > 1 && t("upToFiles", { count: most })].filter(Boolean).join(" · ");
}

/**
 * The lower of each limit. The page's `accept` is only for the chooser, so it stands in for the field's.
 * @param {Rules} field
 * @param {Rules} page
 * @returns {Rules}
 */
export function strictest(field, page) {
  /** @param {"max_bytes" | "max_files"} limit */
  const lower = (limit) => Math.min(field[limit] ?? Infinity, page[limit] ?? field[limit] ?? 0) || null;
  const accept = page.accept.length > 0 ? page.accept : field.accept;
  return { accept, max_bytes: lower("max_bytes"), max_files: lower("max_files") };
}
