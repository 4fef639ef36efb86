// Warns before a change of settings that stops uploads or takes files away.
import { bytes, count } from "../shared/format.js";
import { ask } from "./dialogs.js";
import { call } from "./session.js";

/**
 * @typedef {{files: number, bytes: number}} Usage
 * @typedef {object} Rehearsal
 * @property {{tenant: string, bytes: number}[]} over_quota
 * @property {{bin: Usage, versions: Usage}} would_go
 */

/**
 * @param {Usage} usage
 * @param {string} noun
 * @param {string} fate
 */
function purged({ files, bytes: size }, noun, fate) {
  return files > 0 ? [`The next daily purge would ${fate} ${count(files, noun)} (${bytes(size)}).`] : [];
}

/** @type {Record<string, (rehearsal: Rehearsal) => string[]>} */
const WARNINGS = {
  "quota.bytes": ({ over_quota }) =>
    over_quota.map((it) => `“${it.tenant}” stores ${bytes(it.bytes)}, more than this quota allows.`),
  "files.bin_retention_days": ({ would_go }) => purged(would_go.bin, "binned file", "remove"),
  "files.versions_kept": ({ would_go }) => purged(would_go.versions, "earlier version", "bin"),
};

/**
 * Whether to go on with the save.
 * @param {string} path
 * @param {Record<string, unknown>} changes
 */
export async function acceptConsequences(path, changes) {
  const risky = Object.keys(WARNINGS).filter((key) => key in changes);
  if (risky.length === 0) return true;
  const rehearsal = await call("PATCH", `${path}?dry_run=true`, changes);
  const body = risky.flatMap((key) => WARNINGS[key](rehearsal));
  return body.length === 0 || ask({ title: "Save this?", body, action: "Save anyway", danger: true });
}
