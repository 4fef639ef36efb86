import { bytes } from "../../shared/format.js";

/** @typedef {import("../types.js").Access} Access */
/** @typedef {import("../types.js").Rules} Rules */

/** @type {Rules} */
export const NO_RULES = { accept: [], max_bytes: null, max_files: null };

/**
 * @param {Rules} rules
 * @param {Access} access
 */
export function sizeLimit(rules, access) {
  return Math.min(rules.max_bytes ?? Infinity, access.maxBytes ?? Infinity);
}

/**
 * Such as "any image · up to 5 MiB".
 * @param {Rules} rules
 * @param {Access} access
 */
export function summarise(rules, access) {
  const limit = sizeLimit(rules, access);
  const most = rules.max_files ?? 0;
  const kinds = rules.accept.map((kind) => kind.replace(/^(\w+)\/\*$/, "any $1").replace(/^\w+\//, ""));
  const size = limit < Infinity && `up to ${bytes(limit)}`;
  return [kinds.join(", "), size, most > 1 && `at most ${most} files`].filter(Boolean).join(" · ");
}
