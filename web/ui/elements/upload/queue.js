// Uploads belong to their user and their destination, not to an element. They go on when it shows
// something else or leaves the page, and any element that comes to that place finds them.

import { AttacheError, Transfer, connect } from "../../shared/server.js";
import { bytes, t } from "../words.js";

/** @typedef {import("../session.js").Session} Session */
/** @typedef {import("../../../client/index.js").Tenant} Tenant */
/** @typedef {"skip" | "replace" | "keep_both"} Choice */

/**
 * @typedef {object} Task
 * @property {File} file
 * @property {number} sizeLimit Checked first, to spare the user a long upload that would be refused.
 * @property {(job: Job, tenant: Tenant) => Promise<unknown>} send Gives what has arrived.
 * @property {string} [target] Files with the same go one after another, so that the last one stays.
 * @property {() => void} [onArrival] Called even if no element shows the queue.
 * @property {{choice?: Choice, canReplace: boolean}} [clashes] Shared by the files that were added together.
 */

/** @typedef {{onChange: (job?: Job) => void, onArrival: (arrived: any) => void}} Watcher */

/** @type {Map<string | symbol, UploadQueue>} */
const queues = new Map();

/** How many files of this page have not arrived. */
export function unfinishedUploads() {
  return [...queues.values()].reduce((sum, queue) => sum + queue.unfinished, 0);
}

export function cancelUploads() {
  for (const queue of queues.values()) queue.cancel();
}

/** @param {BeforeUnloadEvent} event */
function warnOfUploads(event) {
  if (unfinishedUploads() > 0) event.preventDefault();
}

/** One file on its way. */
export class Job {
  /** @type {"waiting" | "sending" | "saving" | "clashing" | "failed"} */
  state = "waiting";
  /** @type {unknown} */
  error = null;
  wasSeenFailing = false;
  sent = 0;
  #savesAtEnd = false;
  /** @type {{upload: string, tenant: Tenant} | null} */
  #staged = null;
  #transfer;
  #onChange;

  /**
   * @param {Task} task
   * @param {(job: Job) => void} onChange
   */
  constructor(task, onChange) {
    this.task = task;
    this.#onChange = onChange;
    this.#transfer = new Transfer(task.file, { onProgress: (sent) => this.#report(sent) });
  }

  /** The file, for an upload that a cancel can take back at any time. */
  get transfer() {
    return this.#transfer;
  }

  /** The file, for a request that saves it. Once its last byte is out, it is too late to cancel. */
  get finalTransfer() {
    this.#savesAtEnd = true;
    return this.#transfer;
  }

  /**
   * For a file that may replace another. It is staged first, so that a cancel at 100% still stops it.
   * @template Saved
   * @param {Tenant} tenant
   * @param {{type?: string, field?: string}} slot
   * @param {(source: {upload: string}, options: {idempotencyKey: string}) => Promise<Saved>} save
   */
  async stageAndSave(tenant, slot, save) {
    this.#savesAtEnd = false;
    this.#staged ??= { upload: (await tenant.stage(this.#transfer, slot)).id, tenant };
    const { upload } = this.#staged;
    if (this.state !== "sending") throw (this.cancel(), new DOMException("", "AbortError"));
    this.state = "saving";
    this.#onChange(this);
    return save({ upload }, { idempotencyKey: `save-${upload}` });
  }

  cancel() {
    this.state = "failed";
    this.#transfer.cancel();
    // A failure is of no concern: an upload that nobody saves expires.
    this.#staged?.tenant.unstage(this.#staged.upload).catch(() => {});
  }

  /** @param {number} sent */
  #report(sent) {
    this.sent = sent;
    if (this.#savesAtEnd && this.state === "sending" && sent >= this.task.file.size) this.state = "saving";
    this.#onChange(this);
  }
}

/** Sends files a few at a time, and keeps each until it has arrived or is cancelled. */
export class UploadQueue {
  /** @type {Set<Job>} */
  jobs = new Set();
  /** @type {Set<Watcher>} */
  #watchers = new Set();
  #key;
  #atOnce;
  #tenant;

  /**
   * The queue of this user for this place.
   * @param {import("../types.js").Access} access
   * @param {Record<string, string>} place as `change` names it
   * @param {number} atOnce
   */
  static at(access, place, atOnce) {
    const { session } = access;
    // To a token for another folder, the same request means another place.
    const key = JSON.stringify([session.tenantName, session.user, place, access.root]);
    const queue = queues.get(key) ?? new UploadQueue(session, atOnce, place, key);
    // The token with which it began may have ended by now.
    if (access.can("add")) queue.session = session;
    return queue;
  }

  /**
   * @param {Session} session
   * @param {number} atOnce
   * @param {Record<string, string>} [place]
   * @param {string | symbol} [key] A form's queue has none that another element could find.
   */
  constructor(session, atOnce, place, key = Symbol()) {
    this.session = session;
    this.place = { tenant: session.tenantName, ...place };
    this.#key = key;
    this.#atOnce = atOnce;
    this.#tenant = connect((refused) => this.session.token(refused)).tenant(session.tenantName);
  }

  /** The files that have not arrived, failed ones included. */
  get size() {
    return this.jobs.size;
  }

  /** Without the failures that the user has walked away from. */
  get unfinished() {
    return this.#watchers.size > 0 ? this.size : [...this.jobs].filter((job) => !job.wasSeenFailing).length;
  }

  /** @param {...Job["state"]} states */
  in(...states) {
    return [...this.jobs].filter((job) => states.includes(job.state));
  }

  /**
   * @param {Watcher} watcher
   * @returns a function that ends the watch
   */
  watch(watcher) {
    this.#watchers.add(watcher);
    this.#register();
    return () => {
      this.#watchers.delete(watcher);
      for (const job of this.in("failed")) job.wasSeenFailing = true;
      this.#register();
    };
  }

  /** @param {Task[]} tasks */
  add(tasks) {
    for (const task of tasks) this.jobs.add(new Job(task, (job) => this.#tell(job)));
    this.#advance();
  }

  /** @param {Job[]} jobs */
  retry(jobs) {
    for (const job of jobs) Object.assign(job, { state: "waiting", sent: 0, wasSeenFailing: false });
    this.#advance();
  }

  /** What is being saved is left to end. */
  cancel(jobs = [...this.jobs]) {
    for (const job of jobs.filter(({ state }) => state !== "saving")) {
      this.jobs.delete(job);
      job.cancel();
    }
    this.#advance();
  }

  /** @param {Choice} choice for the files whose names are taken, and for the rest that came with them */
  settleClashes(choice) {
    const jobs = this.in("clashing");
    for (const { task } of jobs) if (task.clashes) task.clashes.choice = choice;
    if (choice === "skip") this.cancel(jobs);
    else this.retry(jobs);
  }

  #advance() {
    const running = this.in("sending", "saving");
    for (const job of this.in("waiting")) {
      if (running.length >= this.#atOnce) break;
      if (running.some(({ task }) => task.target && task.target === job.task.target)) continue;
      running.push(job);
      this.#run(job);
    }
    this.#register();
    this.#tell();
  }

  /** @param {Job} job */
  async #run(job) {
    const { file, sizeLimit, send, clashes } = job.task;
    job.state = "sending";
    try {
      if (file.size > sizeLimit) await Promise.reject(new Error(t("tooLarge", { size: bytes(sizeLimit) })));
      const arrived = await send(job, this.#tenant);
      this.jobs.delete(job);
      job.task.onArrival?.();
      for (const watcher of [...this.#watchers]) watcher.onArrival(arrived);
    } catch (error) {
      const isTaken = error instanceof AttacheError && error.code === "name_taken";
      // The user may have chosen while this one was on its way.
      const isAsked = isTaken && clashes && this.jobs.has(job) && (!clashes.choice || !job.error);
      job.state = isAsked ? (clashes.choice ? "waiting" : "clashing") : "failed";
      job.error = error;
    }
    this.#advance();
  }

  /** @param {Job} [job] the only one that has changed */
  #tell(job) {
    for (const watcher of [...this.#watchers]) watcher.onChange(job);
  }

  #register() {
    // Nothing would ever clear the failures of a form that has left the page.
    const pending = typeof this.#key === "string" ? this.size : this.in("waiting", "sending").length;
    if (pending > 0 || this.#watchers.size > 0) queues.set(this.#key, this);
    else if (queues.get(this.#key) === this) queues.delete(this.#key);
    // A page with this listener is not kept for Back in every browser.
    const isBusy = [...queues.values()].some(({ size }) => size > 0);
    window[isBusy ? "addEventListener" : "removeEventListener"]("beforeunload", warnOfUploads);
  }
}
