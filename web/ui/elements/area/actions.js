import { count } from "../../shared/format.js";
import { confirmDialog, nameDialog } from "../dialogs.js";
import { preview } from "../preview.js";
import { download, reason } from "../widgets.js";
import { trailTo } from "./folders.js";
import { ROOT } from "./places.js";

/** @typedef {import("../types.js").Entry} Entry */
/** @typedef {{text: string, offer?: import("./toast.js").Offer}} Report */

/** Their ids travel in a URL, whose length proxies limit. */
const MOST_IN_ARCHIVE = 100;
const PROGRESS_EVERY = 20;

/**
 * @typedef {object} Surroundings
 * @property {Element} host Where dialogs go.
 * @property {import("../types.js").AreaClient} client
 * @property {import("../types.js").Access} access
 * @property {import("./toast.js").Toast} toast
 * @property {(action: string, entries: Entry[]) => Promise<void>} changed
 * @property {(entry: Entry) => unknown} reveal
 */

/** @param {Entry[]} entries */
export function describe(entries) {
  return entries.length === 1 ? `“${entries[0].name}”` : count(entries.length, "item");
}

/** What a user can do to entries, each with its question before and its message after. */
export class Actions {
  #area;

  /** @param {Surroundings} area */
  constructor(area) {
    this.#area = area;
  }

  /** @param {string | null} parent */
  newFolder(parent) {
    const { host, client, changed } = this.#area;
    /** @param {string} name */
    const submit = async (name) => void changed("create", [await client.createFolder(name, { parent })]);
    nameDialog(host, { title: "New folder", action: "Create", submit });
  }

  /** @param {Entry} entry */
  rename(entry) {
    const { host, client, changed } = this.#area;
    /** @param {string} name */
    const submit = async (name) => void changed("rename", [await client.entry(entry.id).update({ name })]);
    nameDialog(host, { title: `Rename ${describe([entry])}`, action: "Save", name: entry.name, submit });
  }

  /**
   * @param {Entry[]} entries
   * @param {string | null} parent
   */
  move(entries, parent) {
    const { client } = this.#area;
    return this.#each("move", entries, ({ id }) => client.entry(id).update({ parent }), async (moved) => ({
      text: `Moved ${describe(moved)} to ${await this.#nameOf(parent)}.`,
    }));
  }

  /** @param {Entry[]} entries */
  delete(entries) {
    const { client, access } = this.#area;
    const canUndo = access.can("write") && !access.isVisit;
    /** @param {Entry} entry */
    const bin = (entry) => client.entry(entry.id).delete().then(() => entry);
    return this.#each("delete", entries, bin, (deleted) => ({
      text: access.isVisit ? `Deleted ${describe(deleted)}.` : `Moved ${describe(deleted)} to the bin.`,
      // In reverse, so that a folder is back before what was deleted from it.
      offer: canUndo ? { label: "Undo", run: () => this.restore([...deleted].reverse()) } : undefined,
    }));
  }

  /** @param {Entry[]} entries */
  restore(entries) {
    const { client, reveal } = this.#area;
    return this.#each("restore", entries, ({ id }) => client.restore(id), async (restored) => {
      const [first] = restored;
      const isTogether = restored.every(({ parent }) => parent === first.parent);
      const place = isTogether ? await this.#nameOf(first.parent) : "their folders";
      const before = entries.filter(({ id }) => restored.some((entry) => entry.id === id));
      const newName = restored.length === 1 && before[0].name !== first.name ? ` as “${first.name}”` : "";
      const homeless = restored.filter((entry) => entry.restored_to_root);
      const why = homeless.length ? ` The folder of ${describe(homeless)} is gone, so look in ${ROOT}.` : "";
      return {
        text: `Restored ${describe(before)} to ${place}${newName}.${why}`,
        offer: { label: "Show", run: () => reveal(first) },
      };
    });
  }

  /** @param {Entry[]} entries */
  purge(entries) {
    const { host, client } = this.#area;
    /** @param {Entry[]} purged */
    const report = (purged) => ({ text: `Deleted ${describe(purged)} forever.` });
    confirmDialog(host, {
      title: `Delete ${describe(entries)} forever?`,
      text: "You cannot undo this.",
      action: "Delete forever",
      submit: () => void this.#each("purge", entries, (it) => client.purge(it.id).then(() => it), report),
    });
  }

  emptyBin() {
    const { host, client, changed, toast } = this.#area;
    confirmDialog(host, {
      title: "Empty the bin?",
      text: "Everything in it is deleted forever. You cannot undo this.",
      action: "Empty bin",
      submit: async () => {
        await client.emptyBin();
        toast.show("Emptied the bin.");
        changed("purge", []);
      },
    });
  }

  /**
   * @param {Entry} entry
   * @param {Entry[]} neighbours
   */
  preview(entry, neighbours) {
    const { host, client } = this.#area;
    const files = neighbours.flatMap((each) => {
      return each.file ? [{ name: each.name, file: each.file, content: client.entry(each.id) }] : [];
    });
    preview(host, files, files.findIndex(({ file }) => file === entry.file));
  }

  /** @param {Entry[]} entries One document comes as it is, and anything else as a ZIP. */
  download(entries) {
    const { client, toast } = this.#area;
    if (entries.length > MOST_IN_ARCHIVE) {
      const text = `Select up to ${MOST_IN_ARCHIVE} items for one ZIP, or download the whole folder.`;
      return toast.show(text, { isProblem: true });
    }
    const isOneFile = entries.length === 1 && entries[0].file;
    const ids = entries.map(({ id }) => id);
    this.#save((isOneFile ? client.entry(ids[0]) : client.archive(ids)).link());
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
    return trail ? [ROOT, ...trail.map(({ name }) => name)].join(" / ") : "another folder";
  }

  /**
   * Applies one change to each entry. A refusal does not stop the others, and is reported beside them.
   * @template {Entry} Result
   * @param {string} action
   * @param {Entry[]} entries
   * @param {(entry: Entry) => Promise<Result>} apply
   * @param {(done: Result[]) => Report | Promise<Report>} report
   */
  async #each(action, entries, apply, report) {
    const { toast, changed } = this.#area;
    const done = [];
    const refused = [];
    let cause = "";
    for (const [index, entry] of entries.entries()) {
      if (index % PROGRESS_EVERY === PROGRESS_EVERY - 1) toast.show(`${index} of ${entries.length} done…`);
      try {
        done.push(await apply(entry));
      } catch (error) {
        refused.push(entry);
        cause ||= reason(error);
      }
    }
    const { text, offer } = done.length > 0 ? await report(done) : { text: "", offer: undefined };
    if (done.length > 0) await changed(action, done);
    const problem = cause && `Could not ${action} ${describe(refused)}. ${cause}`;
    toast.show(`${text} ${problem}`.trim(), { offer, isProblem: refused.length > 0 });
  }
}
