import { AttacheError } from "../../shared/server.js";
import { NO_RULES, sizeLimit } from "../upload/rules.js";
import { t } from "../words.js";
import { createPath, trailTo } from "./folders.js";

/** @typedef {import("../upload/sources.js").Chosen} Chosen */
/** @typedef {import("../upload/queue.js").Task} Task */

const REFRESH_EVERY_MS = 400;
/** Above this, asking whether the name is taken costs less than sending the file to find out. */
const LOOK_FIRST_ABOVE = 1024 * 1024;

/** Sends files into an area's folders, and shows them as they arrive. */
export class Uploading {
  /** They arrive after the first rows. Until then, only the server applies them. */
  rules = NO_RULES;
  #arrived = 0;
  #refreshTimer = 0;
  #area;
  #queue;

  /**
   * @param {import("./area.js").Area} area
   * @param {import("../upload/queue.js").UploadQueue} queue
   */
  constructor(area, queue) {
    this.#area = area;
    this.#queue = queue;
  }

  async learnRules() {
    this.rules = (await this.#area.client.get().catch(() => this)).rules;
  }

  /**
   * @param {Chosen | Promise<Chosen>} chosen
   * @param {string | null} parent
   */
  async add(chosen, parent) {
    const { access, actions, client, name } = this.#area;
    try {
      const { files, emptyFolders } = await chosen;
      const clashes = { canReplace: access.can("write") };
      const tasks = files.map(({ file, path }) => {
        const target = [parent, ...path, file.name].join("/").normalize().toLowerCase();
        return { file, clashes, target, send: sender(name, parent, path) };
      });
      this.#enqueue(tasks);
      for (const path of emptyFolders) await createPath(client, parent, path);
      if (emptyFolders.length > 0) await this.#area.changed("create", []);
    } catch (error) {
      actions.complain(error);
    }
  }

  /**
   * @param {import("../types.js").Entry} entry
   * @param {File} file its next version
   */
  replace({ id }, file) {
    const { name } = this.#area;
    /** @type {Task["send"]} */
    const send = (job, tenant) => {
      const entry = tenant.area(name).entry(id);
      return job.stageAndSave(tenant, {}, (upload, options) => entry.replace(upload, options));
    };
    this.#enqueue([{ file, send, target: id }]);
  }

  count() {
    this.#arrived += 1;
    this.#refreshTimer ||= window.setTimeout(async () => {
      await this.#area.refresh();
      this.#refreshTimer = 0;
    }, REFRESH_EVERY_MS);
  }

  /** Says how many have arrived, once no more are on their way. */
  report() {
    if (this.#arrived === 0 || this.#queue.in("sending", "saving").length > 0) return;
    clearTimeout(this.#refreshTimer);
    this.#refreshTimer = 0;
    this.#area.refresh();
    this.#area.toast.show(t("uploaded", { count: this.#arrived }));
    this.#arrived = 0;
  }

  /** @param {Omit<Task, "sizeLimit">[]} tasks */
  #enqueue(tasks) {
    this.#queue.add(tasks.map((task) => ({ ...task, sizeLimit: sizeLimit(this.rules, this.#area.access) })));
  }
}

/**
 * @param {string} name the area's
 * @param {string | null} parent
 * @param {string[]} path
 * @returns {Task["send"]} It gives the entry, or null for a file that was skipped.
 */
function sender(name, parent, path) {
  const place = { parent, path: path.join("/") || undefined };
  return async (job, tenant) => {
    const { file, clashes } = job.task;
    const [area, choice] = [tenant.area(name), clashes?.choice];
    if (choice === "replace") {
      return job.stageAndSave(tenant, {}, (upload, options) => {
        return area.upload(upload, { ...place, ...options, on_conflict: choice });
      });
    }
    // After another failure, what has the name may be this very file, whose answer was lost.
    const looksFirst = choice !== "keep_both" && file.size > LOOK_FIRST_ABOVE && !job.error;
    if (looksFirst && (await isTaken(area, parent, [...path, file.name]))) {
      if (choice === "skip") return null;
      throw new AttacheError(409, { code: "name_taken" });
    }
    const entry = await area.upload(job.finalTransfer, { ...place, on_conflict: choice ?? "fail" });
    return entry.skipped ? null : entry;
  };
}

/**
 * @param {import("../types.js").AreaClient} area
 * @param {string | null} parent
 * @param {string[]} path
 */
function isTaken(area, parent, path) {
  return trailTo(area, parent)
    .then((trail) => area.at([...trail.map(({ name }) => name), ...path].join("/")))
    .then(Boolean, () => false);
}
