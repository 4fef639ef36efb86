import { NO_RULES } from "../upload/rules.js";

/** An area to a token that cannot read it. Its files are those that this page has sent. */
export class Inbox {
  /** @type {import("../types.js").StoredFile[]} */
  files = [];
  rules = NO_RULES;
  #client;
  #onUpload;

  /**
   * @param {import("./client.js").AreaClient} client
   * @param {(entries: import("../types.js").Entry[]) => void} onUpload
   */
  constructor(client, onUpload) {
    this.#client = client;
    this.#onUpload = onUpload;
  }

  /**
   * @param {import("../upload/transfer.js").Transfer} transfer
   * @param {string[]} path
   */
  async add(transfer, path) {
    const entries = await this.#client.upload(transfer, null, path);
    this.files = [...this.files, ...entries.flatMap(({ file }) => file ?? [])];
    this.#onUpload(entries);
  }
}
