import { h } from "../../shared/dom.js";
import { bytes, count } from "../../shared/format.js";
import { Transfer } from "../../shared/server.js";
import { button, iconButton, reason } from "../widgets.js";
import { sizeLimit } from "./rules.js";

/** A dropped folder can hold thousands of files; the rest are only counted. */
const MOST_ROWS = 30;

/**
 * @typedef {object} Task
 * @property {File} file
 * @property {(transfer: Transfer) => Promise<unknown>} send
 * @property {() => void} [onArrival] Called once the file has left the queue.
 */

/** One file in the queue, and its row. */
class Job {
  /** @type {"waiting" | "sending" | "failed"} */
  state = "waiting";
  problem = "";
  /** @type {{element: HTMLElement, bar: HTMLProgressElement, status: HTMLElement, retry: HTMLElement}=} */
  #row;
  #sent = 0;

  /** @param {Task} task */
  constructor(task) {
    this.task = task;
    /** @param {number} sent */
    const onProgress = (sent) => {
      this.#sent = sent;
      this.#update();
    };
    this.transfer = new Transfer(task.file, { onProgress });
  }

  /** @param {{retry: (jobs: Job[]) => void, cancel: (jobs: Job[]) => void}} queue */
  row(queue) {
    if (!this.#row) {
      const { name, size } = this.task.file;
      const bar = h("progress", { max: size || 1, "aria-label": name });
      const status = h("span", { class: "status" });
      const retry = iconButton("retry", `Retry ${name}`, () => queue.retry([this]));
      const cancel = iconButton("close", `Cancel ${name}`, () => queue.cancel([this]));
      const about = h("div", { class: "about" }, h("span", { class: "name" }, name), status, bar);
      this.#row = { element: h("li", null, about, retry, cancel), bar, status, retry };
    }
    this.#update();
    return this.#row.element;
  }

  #update() {
    if (!this.#row) return;
    const { element, bar, status, retry } = this.#row;
    const progress = `${bytes(this.#sent)} of ${bytes(this.task.file.size)}`;
    element.className = this.state;
    bar.value = this.#sent;
    retry.hidden = this.state !== "failed";
    status.textContent = { waiting: "Waiting", sending: progress, failed: this.problem }[this.state];
  }
}

/** Sends files a few at a time, and shows each until it has arrived or is cancelled. */
export class UploadQueue {
  #summary = h("strong", { role: "status" });
  #retryAll = button("Retry all", () => this.retry(this.#in("failed")), { look: "quiet" });
  #cancelAll = button("Cancel all", () => this.cancel([...this.#jobs]), { look: "quiet" });
  #rows = h("ul");
  element = h(
    "div",
    { class: "uploads", hidden: true, tabindex: -1 },
    h("div", { class: "summary" }, this.#summary, this.#retryAll, this.#cancelAll),
    this.#rows,
  );
  /** @type {Set<Job>} */
  #jobs = new Set();
  #access;
  #options;

  /**
   * @param {import("../types.js").Access} access
   * @param {object} options
   * @param {number} options.atOnce
   * @param {() => import("../types.js").Rules} options.rules
   * @param {() => void} options.onChange
   * @param {() => void} options.onLeave Called when the queue empties while it has the focus.
   */
  constructor(access, options) {
    this.#access = access;
    this.#options = options;
  }

  /** The files that have not arrived, failed ones included. */
  get size() {
    return this.#jobs.size;
  }

  get isRunning() {
    return this.#in("sending").length > 0;
  }

  /** @param {Task[]} tasks */
  add(tasks) {
    for (const task of tasks) this.#jobs.add(new Job(task));
    this.#advance();
  }

  /** @param {Job[]} jobs */
  retry(jobs) {
    for (const job of jobs) job.state = "waiting";
    this.#advance();
  }

  cancel(jobs = [...this.#jobs]) {
    for (const job of jobs) {
      this.#jobs.delete(job);
      job.transfer.cancel();
    }
    this.#advance();
  }

  /** @param {Job["state"]} state */
  #in(state) {
    return [...this.#jobs].filter((job) => job.state === state);
  }

  #advance() {
    const room = this.#options.atOnce - this.#in("sending").length;
    for (const job of this.#in("waiting").slice(0, room)) this.#run(job);
    this.#render();
    this.#options.onChange();
  }

  /** @param {Job} job */
  async #run(job) {
    job.state = "sending";
    try {
      await this.#checkSize(job.task.file);
      await job.task.send(job.transfer);
      this.#jobs.delete(job);
      job.task.onArrival?.();
    } catch (error) {
      job.state = "failed";
      job.problem = reason(error);
    }
    this.#advance();
  }

  /**
   * Spares the user a long upload that the server would refuse.
   * @param {File} file
   */
  async #checkSize({ size }) {
    const limit = sizeLimit(this.#options.rules(), this.#access);
    if (size > limit) throw new Error(`This file is larger than the limit of ${bytes(limit)}.`);
  }

  #render() {
    const focused = this.element.querySelector(":focus");
    const failed = this.#in("failed").length;
    const running = this.size - failed;
    const parts = [running && `Uploading ${count(running, "file")}`, failed && `${failed} failed`];
    this.element.hidden = this.size === 0;
    this.#summary.textContent = parts.filter(Boolean).join(" · ");
    this.#retryAll.hidden = failed < 2;
    this.#cancelAll.hidden = this.size < 2;
    const shown = [...this.#jobs].slice(0, MOST_ROWS);
    const sendingBeyond = this.#in("sending").filter((job) => !shown.includes(job));
    const rows = [...shown, ...sendingBeyond].map((job) => job.row(this));
    // Rows that stay are left in place, so that they keep the focus.
    for (const row of [...this.#rows.children]) if (!rows.some((kept) => kept === row)) row.remove();
    this.#rows.append(...rows.filter((row) => !row.parentNode));
    if (!focused || (focused.isConnected && !focused.closest("[hidden]"))) return;
    // Not a button, or a second Enter would cancel another upload.
    if (this.size > 0) this.element.focus();
    else this.#options.onLeave();
  }
}
