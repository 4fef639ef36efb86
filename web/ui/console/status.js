// How the deployment is doing. The status is read once for both the banner and the Health screen.
import { AttacheError } from "../shared/server.js";
import { explain } from "./parts.js";
import { inOrder, poll } from "./polling.js";
import { adminKey, call, readText } from "./session.js";

/**
 * @typedef {{finished_at: string, report: Record<string, number | boolean>}} LastRun
 * @typedef {{program: string, found: boolean, needed_for: string, package: string}} Converter
 * @typedef {object} Status
 * @property {boolean} needs_review
 * @property {{source: string, detail: string, raised_at: string, clears: string}[]} alarms
 * @property {string} command_options
 * @property {number} dead_letters
 * @property {Record<string, number>} files
 * @property {Record<string, LastRun | undefined>} jobs
 * @property {number} replicas
 * @property {{confined: boolean, converters: Converter[]}} previews
 */

const readings = new EventTarget();

const readStatus = inOrder({
  read: () => call("GET", "v1/admin/status").catch(explain),
  overdue: "The server is not answering.",
  report: (detail) => readings.dispatchEvent(new CustomEvent("reading", { detail })),
});

/** Reads the status and tells the watchers. */
export async function refreshStatus() {
  if (adminKey()) await readStatus();
}

/**
 * @param {{seconds: number, signal: AbortSignal}} options
 * @param {(reading: Status | string) => void} watcher gets the status, or why there is none
 */
export function watchStatus(options, watcher) {
  /** @param {Event} event */
  const listener = (event) => watcher(/** @type {CustomEvent} */ (event).detail);
  readings.addEventListener("reading", listener, { signal: options.signal });
  return poll(options, refreshStatus);
}

/** The status knows of a broken store only once a request has failed on it. This is such a request. */
async function storeFault() {
  try {
    await readText("readyz", null);
    return "";
  } catch (error) {
    // Such a refusal comes from a proxy that keeps this route to itself.
    const isHidden = error instanceof AttacheError && error.status >= 400 && error.status < 500;
    return isHidden ? "" : explain(error);
  }
}

/**
 * @param {{seconds: number, signal: AbortSignal}} options
 * @param {(fault: string) => void} report gets no text if the store can be read
 */
export function watchStore(options, report) {
  poll(options, inOrder({ read: storeFault, overdue: "The store is not answering.", report }));
}
