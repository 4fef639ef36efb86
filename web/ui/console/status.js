// The deployment's status, read once for both the banner and the Health screen.
import { explain } from "./parts.js";
import { adminKey, call } from "./session.js";

/**
 * @typedef {{finished_at: string, report: Record<string, number | boolean>}} LastRun
 * @typedef {{program: string, found: boolean, needed_for: string, package: string}} Converter
 * @typedef {object} Status
 * @property {boolean} needs_review
 * @property {{source: string, detail: string, raised_at: string}[]} alarms
 * @property {number} dead_letters
 * @property {Record<string, number>} files
 * @property {Record<string, LastRun | undefined>} jobs
 * @property {number} replicas
 * @property {{confined: boolean, converters: Converter[]}} previews
 */

const readings = new EventTarget();
/** @type {Status | null} */
let latest = null;
/** @type {string | null} */
let failure = null;
let asked = 0;
let answered = 0;

/** Reads the status and tells the watchers. A failure goes to them too. */
export async function refreshStatus() {
  if (!adminKey()) return;
  const turn = ++asked;
  const outcome = await call("GET", "v1/admin/status").then(
    (status) => ({ status, failure: null }),
    (error) => ({ status: latest, failure: explain(error) }),
  );
  if (turn < answered) return;
  [answered, latest, failure] = [turn, outcome.status, outcome.failure];
  readings.dispatchEvent(new Event("reading"));
}

/**
 * Reads the status now, and then every few seconds while the tab is visible.
 * @param {{seconds: number, signal: AbortSignal}} options
 * @param {(status: Status | null, failure: string | null) => void} watcher
 */
export async function watchStatus({ seconds, signal }, watcher) {
  const refreshIfVisible = async () => document.hidden || refreshStatus();
  const keepReading = async () => {
    if (signal.aborted) return;
    await refreshIfVisible();
    setTimeout(keepReading, seconds * 1000);
  };
  readings.addEventListener("reading", () => watcher(latest, failure), { signal });
  document.addEventListener("visibilitychange", refreshIfVisible, { signal });
  await refreshStatus();
  setTimeout(keepReading, seconds * 1000);
}
