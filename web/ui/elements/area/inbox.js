import { NO_RULES } from "../upload/rules.js";

/** An area to a token that cannot read it. Its files are those that this page has sent. */
export class Inbox {
  /** @type {import("../types.js").StoredFile[]} */
  files = [];
  rules = NO_RULES;
  #client;
  #onUpload;

  /**
   * @param {import("../types.js").AreaClient} client
   * @param {(entries: import("../types.js").Entry[]) => void} onUpload
   */
  constructor(client, onUpload) {
    this.#client = client;
    this.#onUpload = onUpload;
  }

  /**
   * @param {import("../../shared/server.js").Transfer} transfer
   * @param {string[]} path
   */
  async add(transfer, path) {
    const entry = await this.#client.upload(transfer, { path: path.join("/") || undefined });
    if (entry.file) this.files = [...this.files, entry.file];
    this.#onUpload([entry]);
  }
}
