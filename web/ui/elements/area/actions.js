import { confirmDialog, nameDialog } from "../dialogs.js";
import { preview } from "../preview.js";
import { download } from "../widgets.js";
import { reason, t } from "../words.js";
import { Bulk, outermost } from "./bulk.js";
import { trailTo } from "./folders.js";
import { describe, pathFromHome } from "./places.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {{text: string, offer?: import("./toast.js").Offer}} Report */

/** Their ids travel in a URL, whose length proxies limit. */
const MOST_IN_ARCHIVE = 100;
const REFUSALS = /** @type {const} */ ({
  move: "notMoved",
  delete: "notDeleted",
  purge: "notDeleted",
  restore: "notRestored",
});

/** What a user can do to entries, each with its question before and its message after. */
export class Actions {
  /** The entries that an action is working on, and whose rows may still show. @type {Set<string>} */
  #busy = new Set();
  #area;

  /** @param {import("./area.js").Area} area */
  constructor(area) {
    this.#area = area;
  }

  /** @param {string | null} parent */
  newFolder(parent) {
    const area = this.#area;
    /** @param {string} name */
    const submit = async (name) => {
      area.changed("create", [await area.client.createFolder(name, { parent })]);
    };
    nameDialog(area.element, { title: t("newFolder"), action: t("create"), submit });
  }

  /** @param {Entry} entry */
  rename(entry) {
    const area = this.#area;
    /** @param {string} name */
    const submit = async (name) => {
      area.changed("rename", [await area.client.entry(entry.id).update({ name })]);
    };
    const title = t("renameTitle", { items: describe([entry]) });
    nameDialog(area.element, { title, action: t("save"), name: entry.name, submit });
  }

  /**
   * @param {Entry[]} entries
   * @param {string | null} parent
   */
  move(entries, parent) {
    return this.#each("move", outermost(entries), async (bulk, free) => {
      await bulk.apply("move", free, parent);
      return { text: t("moved", { items: describe(bulk.done), place: await this.#nameOf(parent) }) };
    });
  }

  /** @param {Entry[]} entries */
  delete(entries) {
    const { access } = this.#area;
    return this.#each("delete", outermost(entries), async (bulk, free) => {
      await bulk.apply("bin", free);
      const text = t(access.isVisit ? "deleted" : "binned", { items: describe(bulk.done) });
      const canUndo = access.can("write") && !access.isVisit;
      return { text, offer: canUndo ? { label: t("undo"), run: () => this.restore(bulk.done) } : undefined };
    });
  }

  /** @param {Entry[]} entries */
  restore(entries) {
    return this.#each("restore", entries, async (bulk, free) => {
      await bulk.restore(free);
      const { done, results, lostFolder } = bulk;
      const [first] = results;
      if (!first) return { text: "" };
      const values = { items: describe(done), place: await this.#nameOf(first.parent), name: first.name };
      const isTogether = results.every(({ parent }) => parent === first.parent);
      const isRenamed = done.length === 1 && done[0].name !== first.name;
      const where = t(isRenamed ? "restoredAs" : isTogether ? "restored" : "restoredApart", values);
      const why = lostFolder && t(lostFolder === "remade" ? "folderMadeAgain" : "folderNotMadeAgain");
      const run = () => this.#area.reveal(first).catch((error) => this.complain(error));
      return { text: why ? `${where} ${why}` : where, offer: { label: t("show"), run } };
    });
  }

  /** @param {Entry[]} entries */
  purge(entries) {
    const submit = () => {
      this.#each("purge", entries, async (bulk, free) => {
        await bulk.apply("purge", free);
        return { text: t("purged", { items: describe(bulk.done) }) };
      });
    };
    const title = t("purgeTitle", { items: describe(entries) });
    confirmDialog(this.#area.element, { title, text: t("purgeText"), action: t("purge"), submit });
  }

  emptyBin() {
    const area = this.#area;
    const submit = async () => {
      await area.client.emptyBin();
      area.toast.clear();
      area.toast.show(t("emptiedBin"));
      area.changed("purge", []);
    };
    const question = { title: t("emptyBinTitle"), text: t("emptyBinText"), action: t("emptyBin") };
    confirmDialog(area.element, { ...question, submit });
  }

  /**
   * @param {Entry} entry
   * @param {Entry[]} neighbours
   */
  preview(entry, neighbours) {
    const { element, client } = this.#area;
    const files = neighbours.flatMap((each) => {
      return each.file ? [{ name: each.name, file: each.file, content: client.entry(each.id) }] : [];
    });
    preview(element, files, files.findIndex(({ file }) => file === entry.file));
  }

  /**
   * One document comes as it is, and anything else as a ZIP.
   * @param {Entry[]} selection
   * @param {() => Promise<{folder: string | null} | null>} asWhole the folder, if it holds just these
   */
  async download(selection, asWhole) {
    const { client, toast } = this.#area;
    const entries = outermost(selection);
    const ids = entries.map(({ id }) => id);
    if (ids.length === 1 && entries[0].file) return this.#save(client.entry(ids[0]).link());
    if (ids.length <= MOST_IN_ARCHIVE) return this.#save(client.archive(ids).link());
    const whole = await asWhole();
    if (whole) this.downloadFolder(whole.folder);
    else toast.show(t("tooManyForZip", { count: MOST_IN_ARCHIVE }), { isProblem: true });
  }

  /** @param {string | null} folder */
  downloadFolder(folder) {
    this.#save(this.#area.client.archive(folder ? [folder] : undefined).link());
  }

  /** @param {unknown} error */
  complain(error) {
    this.#area.toast.show(reason(error), { isProblem: true });
  }

  /** @param {Promise<string>} link */
  #save(link) {
    link.then(download, (error) => this.complain(error));
  }

  /** @param {string | null} folder */
  async #nameOf(folder) {
    const trail = await trailTo(this.#area.client, folder).catch(() => null);
    return trail ? pathFromHome(trail.map(({ name }) => name)) : t("anotherFolder");
  }

  /**
   * @param {keyof typeof REFUSALS} action
   * @param {Entry[]} entries
   * @param {(bulk: Bulk, free: Entry[]) => Promise<Report>} work Its report counts if any were done.
   */
  async #each(action, entries, work) {
    const { client, toast } = this.#area;
    const free = entries.filter(({ id }) => !this.#busy.has(id));
    if (free.length === 0) return;
    for (const { id } of free) this.#busy.add(id);
    const bulk = new Bulk(client, (done) => toast.show(t("working", { done, count: free.length })));
    const { text, offer } = await work(bulk, free);
    const { done, results, refused, cause } = bulk;
    if (done.length > 0) await this.#area.changed(action, results.length > 0 ? results : done);
    else await this.#area.refresh();
    for (const { id } of free) this.#busy.delete(id);
    toast.clear();
    if (done.length > 0) toast.show(text, { offer });
    if (refused.length === 0) return;
    toast.show(`${t(REFUSALS[action], { items: describe(refused) })} ${reason(cause)}`, { isProblem: true });
  }
}
