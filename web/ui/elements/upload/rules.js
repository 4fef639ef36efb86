import { bytes } from "../../shared/format.js";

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

/** @param {string} kind a media type, a family or an extension */
function shortName(kind) {
  return EXTENSIONS[kind] ?? kind.replace(/^(\w+)\/\*$/, "any $1").replace(/^\w+\/(x-|vnd\.)?/, "");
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
  const size = limit < Infinity && `up to ${bytes(limit)}`;
  return [kinds.join(", "), size, most > 1 && `at most ${most} files`].filter(Boolean).join(" · ");
}
