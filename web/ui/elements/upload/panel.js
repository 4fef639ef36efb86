import { h } from "../../shared/dom.js";
import { button, iconButton } from "../widgets.js";
import { bytes, reason, t } from "../words.js";

/** @typedef {import("./queue.js").Job} Job */
/** @typedef {import("./queue.js").UploadQueue} UploadQueue */

/**
 * @typedef {object} Listeners
 * @property {(queue: UploadQueue) => void} onChange Files came into a queue, or left it.
 * @property {(queue: UploadQueue, arrived: any) => void} onArrival
 * @property {() => void} onLeave A queue that had the focus is empty.
 */

/** A dropped folder can hold thousands of files; the rest are only counted. */
const MOST_ROWS = 30;

/** An element's uploads: those to the place on show, and any that it began elsewhere and are unfinished. */
export class UploadsPanel {
  element = h("div", { class: "queues" });
  /** @type {UploadQueue | null} */
  current = null;
  /** @type {string | null} */
  #user = null;
  /** @type {Map<UploadQueue, {view: QueueView, unwatch: () => void}>} */
  #watched = new Map();
  #listeners;

  /** @param {Listeners} listeners */
  constructor(listeners) {
    this.#listeners = listeners;
  }

  /**
   * @param {UploadQueue | null} queue
   * @param {string | null} user who is looking, if that is known
   */
  show(queue, user) {
    this.current = queue;
    this.#user = user;
    if (queue && !this.#watched.has(queue)) this.#watch(queue);
    for (const each of [...this.#watched.keys()]) this.#render(each);
  }

  stop() {
    for (const queue of [...this.#watched.keys()]) this.#forget(queue);
  }

  /** @param {UploadQueue} queue */
  #watch(queue) {
    const { onChange, onArrival, onLeave } = this.#listeners;
    const view = new QueueView(queue, onLeave);
    const unwatch = queue.watch({
      onChange: (job) => (job ? view.update(job) : (this.#render(queue), onChange(queue))),
      onArrival: (arrived) => {
        if (this.#user === null || this.#user === queue.session.user) onArrival(queue, arrived);
      },
    });
    this.#watched.set(queue, { view, unwatch });
    this.element.append(view.element);
  }

  /** @param {UploadQueue} queue */
  #render(queue) {
    const isOwn = queue.session.user === this.#user;
    const isAway = this.#user !== null && queue !== this.current;
    const note = isAway ? t(isOwn ? "uploadsElsewhere" : "uploadsOfOtherUser") : "";
    this.#watched.get(queue)?.view.render(isOwn, note);
    if (queue.size === 0 && queue !== this.current) this.#forget(queue);
  }

  /** @param {UploadQueue} queue */
  #forget(queue) {
    this.#watched.get(queue)?.unwatch();
    this.#watched.get(queue)?.view.element.remove();
    this.#watched.delete(queue);
  }
}

class QueueView {
  #summary = h("strong", { role: "status" });
  #note = h("p", { class: "muted" });
  #question = h("strong", { role: "alert" });
  #list = h("ul");
  /** @type {Map<Job, Row>} */
  #rows = new Map();
  #queue;
  #onLeave;
  #buttons;
  #heading;
  #asking;

  /**
   * @param {UploadQueue} queue
   * @param {() => void} onLeave
   */
  constructor(queue, onLeave) {
    this.#queue = queue;
    this.#onLeave = onLeave;
    const quiet = { look: "quiet" };
    this.#buttons = {
      retryAll: button("", () => queue.retry(queue.in("failed")), quiet),
      cancelAll: button("", () => queue.cancel(), quiet),
      skip: button("", () => queue.settleClashes("skip")),
      replace: button("", () => queue.settleClashes("replace")),
      keepBoth: button("", () => queue.settleClashes("keep_both")),
    };
    const { retryAll, cancelAll, skip, replace, keepBoth } = this.#buttons;
    this.#heading = h("div", { class: "summary" }, this.#summary, retryAll, cancelAll);
    this.#asking = h("div", { class: "summary asking" }, this.#question, skip, replace, keepBoth);
    this.element = h("div", { class: "uploads", tabindex: -1 });
    this.element.append(this.#heading, this.#note, this.#asking, this.#list);
  }

  /** @param {Job} job */
  update(job) {
    this.#rows.get(job)?.update();
  }

  /**
   * @param {boolean} isOwn Another user's files are counted, and not named.
   * @param {string} note
   */
  render(isOwn, note) {
    const focused = this.element.querySelector(":focus");
    this.element.hidden = this.#queue.size === 0;
    this.#note.textContent = note;
    this.#renderSummary(isOwn);
    const first = [...this.#queue.jobs].slice(0, MOST_ROWS);
    this.#renderRows(isOwn ? [...new Set([...first, ...this.#queue.in("sending")])] : []);
    if (!focused || (focused.isConnected && !focused.closest("[hidden]"))) return;
    // Not a button, or a second Enter would cancel another upload.
    if (this.#queue.size > 0) this.element.focus();
    else this.#onLeave();
  }

  /** @param {boolean} isOwn */
  #renderSummary(isOwn) {
    const [failed, clashing] = [this.#queue.in("failed").length, this.#queue.in("clashing")];
    const running = this.#queue.size - failed - clashing.length;
    const parts = [
      running && t("uploading", { count: running }),
      failed && t("uploadsFailed", { count: failed }),
    ];
    this.#summary.textContent = parts.filter(Boolean).join(" · ");
    this.#question.textContent = clashing.length > 0 ? t("clashes", { count: clashing.length }) : "";
    this.#heading.hidden = isOwn && clashing.length === this.#queue.size;
    this.#asking.hidden = !isOwn || clashing.length === 0;
    for (const [key, { firstElementChild: label }] of Object.entries(this.#buttons)) {
      if (label) label.textContent = t(/** @type {import("../words.js").Key} */ (key));
    }
    this.#buttons.retryAll.hidden = !isOwn || failed < 2;
    this.#buttons.cancelAll.hidden = isOwn && this.#queue.size < 2;
    this.#buttons.replace.hidden = !clashing.every(({ task }) => task.clashes?.canReplace);
  }

  /**
   * Rows that stay are left in place, so that they keep the focus.
   * @param {Job[]} jobs
   */
  #renderRows(jobs) {
    const before = this.#rows;
    this.#rows = new Map(jobs.map((job) => [job, before.get(job) ?? new Row(job, this.#queue)]));
    for (const [job, row] of before) if (!this.#rows.has(job)) row.element.remove();
    for (const row of this.#rows.values()) {
      row.update();
      if (!row.element.parentNode) this.#list.append(row.element);
    }
  }
}

class Row {
  #status = h("span", { class: "status" });
  #job;
  #bar;
  #retry;
  #cancel;

  /**
   * @param {Job} job
   * @param {UploadQueue} queue
   */
  constructor(job, queue) {
    const { name, size } = job.task.file;
    this.#job = job;
    this.#bar = h("progress", { max: size || 1, "aria-label": name });
    this.#retry = iconButton("retry", t("retryFile", { name }), () => queue.retry([job]));
    this.#cancel = iconButton("close", t("cancelFile", { name }), () => queue.cancel([job]));
    const about = h("div", { class: "about" }, h("span", { class: "name" }, name), this.#status, this.#bar);
    this.element = h("li", null, about, this.#retry, this.#cancel);
  }

  update() {
    const { state, sent, error, task } = this.#job;
    this.element.className = state;
    this.#bar.value = sent;
    this.#retry.hidden = state !== "failed";
    this.#cancel.hidden = state === "saving";
    this.#status.textContent = {
      waiting: () => t("waiting"),
      sending: () => t("progress", { sent: bytes(sent), size: bytes(task.file.size) }),
      saving: () => t("saving"),
      clashing: () => t("clash"),
      failed: () => reason(error),
    }[state]();
  }
}
