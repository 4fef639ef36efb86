import { fill, h } from "../../shared/dom.js";
import { bytes } from "../../shared/format.js";
import { confirmDialog } from "../dialogs.js";
import { preview } from "../preview.js";
import { UploadQueue } from "../upload/queue.js";
import { summarise } from "../upload/rules.js";
import { carriesFiles, chooser, dropped } from "../upload/sources.js";
import { address, button, download, iconButton, picture, reason } from "../widgets.js";
import { RecordField, StagedField } from "./holders.js";

/** @typedef {import("../types.js").StoredFile} StoredFile */

/**
 * @typedef {object} Holder
 * @property {StoredFile[]} files
 * @property {import("../types.js").Rules} rules
 * @property {(transfer: import("../../shared/server.js").Transfer, path: string[]) => Promise<void>} add
 * @property {boolean} [canRemove]
 * @property {(file: StoredFile) => unknown} [remove]
 */

/** A field on show: its files, and a place to add more. */
export class Field {
  #list = h("ul", { class: "attached" });
  #empty = h("p", { class: "muted" }, "No files");
  #problem = h("p", { class: "problem", role: "alert" });
  element = h("fieldset", { role: "presentation" }, this.#list, this.#empty);
  /** The button that adds files, if the token may. */
  picker = /** @type {HTMLElement | undefined} */ (undefined);
  #access;
  #events;

  /**
   * @param {import("../types.js").Access} access
   * @param {Holder} holder
   * @param {{onChange: () => void, onQueue: () => void}} [events]
   */
  constructor(access, holder, events = { onChange() {}, onQueue() {} }) {
    this.#access = access;
    this.holder = holder;
    this.#events = events;
    // One at a time, so that the files keep the order in which they were chosen.
    const options = { atOnce: 1, rules: () => holder.rules, onChange: events.onQueue };
    this.queue = new UploadQueue(access, { ...options, onLeave: () => this.#takeFocus() });
    this.element.append(this.queue.element, this.#problem);
    if (access.can("add")) this.element.append(this.#dropZone());
    this.render();
  }

  render() {
    const hadFocus = this.#list.matches(":focus-within");
    const { files } = this.holder;
    fill(this.#list, files.map((file) => this.#row(file)));
    this.#list.hidden = files.length === 0;
    this.#empty.hidden = files.length > 0 || this.picker !== undefined;
    if (hadFocus) this.#takeFocus();
  }

  /** For when the control that had the focus is gone. */
  #takeFocus() {
    (this.picker ?? this.#list.querySelector("button"))?.focus();
  }

  get #isSingle() {
    return this.holder.rules.max_files === 1;
  }

  #dropZone() {
    const { rules } = this.holder;
    const input = chooser({ multiple: !this.#isSingle, accept: rules.accept.join() }, (it) => this.#add(it));
    const label = this.#isSingle ? "Choose a file" : "Choose files";
    this.picker = button(label, () => input.click(), { icon: "upload" });
    const invitation = h("span", null, this.#isSingle ? "or drop it here" : "or drop them here");
    const hint = h("small", null, summarise(rules, this.#access));
    const zone = h("div", { class: "zone" }, this.picker, h("div", null, invitation, hint), input);
    this.element.addEventListener("dragover", (event) => {
      if (!carriesFiles(event) || this.element.disabled) return;
      event.preventDefault();
      zone.classList.add("drop-target");
    });
    this.element.addEventListener("dragleave", () => zone.classList.remove("drop-target"));
    this.element.addEventListener("drop", (event) => {
      event.preventDefault();
      zone.classList.remove("drop-target");
      if (this.element.disabled) return;
      dropped(event).then((chosen) => this.#add(chosen), (error) => this.#complain(error));
    });
    return zone;
  }

  /** @param {import("../upload/sources.js").Chosen} chosen */
  #add({ files }) {
    this.#problem.textContent = "";
    if (this.#isSingle && files.length > 1) return this.#complain("This field takes one file.");
    if (this.#isSingle && files.length === 1) this.queue.cancel();
    // For a record the server counts, since it alone knows what others have added.
    const most = this.#isSingle || this.holder instanceof RecordField ? null : this.holder.rules.max_files;
    if (most && this.holder.files.length + this.queue.size + files.length > most) {
      return this.#complain(`This field takes at most ${most} files.`);
    }
    const tasks = files.map(({ file, path }) => ({
      file,
      /** @param {import("../../shared/server.js").Transfer} transfer */
      send: (transfer) => this.holder.add(transfer, path).then(() => this.render()),
      onArrival: this.#events.onChange,
    }));
    this.queue.add(tasks);
  }

  /** @param {StoredFile} file */
  #remove(file) {
    const submit = async () => {
      await this.holder.remove?.(file);
      this.#problem.textContent = "";
      this.render();
      this.#events.onChange();
    };
    if (!(this.holder instanceof RecordField)) return submit();
    const text = "It is removed from this record at once.";
    const title = `Remove “${file.name}”?`;
    confirmDialog(this.element, { title, text, action: "Remove", submit })?.addEventListener("close", () => {
      if (!this.holder.files.includes(file)) this.#takeFocus();
    });
  }

  /** @param {unknown} error */
  #complain(error) {
    this.#problem.textContent = reason(error);
  }

  /** @param {StoredFile} file */
  #row(file) {
    const { holder } = this;
    const record = holder instanceof RecordField && this.#access.can("read") && holder;
    const onclick = () => record && this.#preview(record, file);
    const save = () => record && record.content(file).link().then(download, (it) => this.#complain(it));
    const href = holder instanceof StagedField && file.url && address(file.url);
    const label = href ? h("a", { href, target: "_blank" }, file.name) : file.name;
    const name = record ? h("button", { type: "button", class: "link", onclick }, file.name) : label;
    return h(
      "li",
      null,
      picture(file),
      h("span", { class: "name", title: file.name }, name),
      h("span", { class: "muted" }, bytes(file.size)),
      record && iconButton("download", `Download ${file.name}`, save),
      holder.canRemove && iconButton("close", `Remove ${file.name}`, () => this.#remove(file)),
    );
  }

  /**
   * @param {RecordField} record
   * @param {StoredFile} shown
   */
  #preview(record, shown) {
    const files = record.files.map((file) => ({ name: file.name, file, content: record.content(file) }));
    preview(this.element, files, Math.max(0, record.files.findIndex(({ id }) => id === shown.id)));
  }
}
