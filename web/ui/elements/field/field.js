import { fill, h } from "../../shared/dom.js";
import { confirmDialog } from "../dialogs.js";
import { preview } from "../preview.js";
import { sizeLimit, summarise } from "../upload/rules.js";
import { carriesFiles, chooser, dropped } from "../upload/sources.js";
import { address, button, download, iconButton, picture } from "../widgets.js";
import { bytes, reason, t } from "../words.js";
import { RecordField, StagedField } from "./holders.js";

/** @typedef {import("../types.js").Access} Access */
/** @typedef {import("../types.js").StoredFile} StoredFile */
/** @typedef {import("../upload/queue.js").Job} Job */
/** @typedef {import("../upload/queue.js").UploadQueue} UploadQueue */

/**
 * @typedef {object} Holder
 * @property {StoredFile[]} files
 * @property {import("../types.js").Rules} rules
 * @property {(job: Job, tenant: Access["tenant"], path: string[]) => Promise<unknown>} send
 * @property {() => void} [onArrival]
 * @property {boolean} [knowsOnlyOwn] It cannot read, so its files are those that this page has sent.
 * @property {boolean} [canRemove]
 * @property {(file: StoredFile) => unknown} [remove]
 */

/** A field on show: its files, and a place to add more. */
export class Field {
  #heading = h("p", { class: "muted" });
  #list = h("ul", { class: "attached" });
  #problem = h("p", { class: "problem", role: "alert" });
  element = h("fieldset", { role: "presentation" }, this.#heading, this.#list, this.#problem);
  /** The button that adds files, if the token may. */
  picker = /** @type {HTMLElement | undefined} */ (undefined);
  #shown = "";
  #access;
  #onRemove;

  /**
   * @param {Access | null} access
   * @param {Holder} holder
   * @param {UploadQueue | null} queue null if no file may be added
   * @param {() => void} [onRemove]
   */
  constructor(access, holder, queue, onRemove) {
    this.#access = access;
    this.holder = holder;
    this.#onRemove = onRemove;
    if (access && queue) this.element.append(this.#dropZone(access, queue));
    this.render();
  }

  render() {
    const { files, knowsOnlyOwn } = this.holder;
    // Rows that are drawn again lose the focus.
    const shown = JSON.stringify(files.map(({ id, name, thumbnail_url }) => [id, name, !thumbnail_url]));
    if (shown === this.#shown) return;
    this.#shown = shown;
    const hadFocus = this.#list.matches(":focus-within");
    fill(this.#list, files.map((file) => this.#row(file)));
    this.#list.hidden = files.length === 0;
    this.#heading.textContent = t(files.length > 0 ? "sentFromHere" : "noFiles");
    this.#heading.hidden = files.length > 0 ? !knowsOnlyOwn : this.picker !== undefined || !this.#access;
    if (hadFocus) this.takeFocus();
  }

  /** For when the control that had the focus is gone. */
  takeFocus() {
    (this.picker ?? this.#list.querySelector("button"))?.focus();
  }

  get #isSingle() {
    return this.holder.rules.max_files === 1;
  }

  /**
   * @param {Access} access
   * @param {UploadQueue} queue
   */
  #dropZone(access, queue) {
    const { rules } = this.holder;
    /** @param {import("../upload/sources.js").Chosen} chosen */
    const add = ({ files }) => this.#add(files, queue, sizeLimit(rules, access));
    const input = chooser({ multiple: !this.#isSingle, accept: rules.accept.join() }, add);
    const label = t(this.#isSingle ? "chooseFile" : "chooseFiles");
    this.picker = button(label, () => input.click(), { icon: "upload" });
    const invitation = h("span", null, t(this.#isSingle ? "dropFile" : "dropFiles"));
    const hint = h("small", null, summarise(rules, access));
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
      if (!this.element.disabled) dropped(event).then(add, (error) => this.#complain(error));
    });
    return zone;
  }

  /**
   * @param {import("../upload/sources.js").Chosen["files"]} files
   * @param {UploadQueue} queue
   * @param {number} sizeLimit
   */
  #add(files, queue, sizeLimit) {
    const { holder } = this;
    const most = holder.rules.max_files ?? Infinity;
    // For a record the server counts, since it alone knows what others have added.
    const taken = this.#isSingle || holder instanceof RecordField ? 0 : holder.files.length + queue.size;
    if (taken + files.length > most) return this.#complain(t("tooMany", { count: most }));
    this.#problem.textContent = "";
    if (this.#isSingle && files.length === 1) queue.cancel();
    const common = { sizeLimit, onArrival: holder.onArrival };
    queue.add(files.map(({ file, path }) => ({ ...common, file, send: (...a) => holder.send(...a, path) })));
  }

  /** @param {StoredFile} file */
  #remove(file) {
    const submit = async () => {
      await this.holder.remove?.(file);
      this.#problem.textContent = "";
      this.render();
      this.#onRemove?.();
    };
    if (!(this.holder instanceof RecordField)) return submit();
    const title = t("removeTitle", { name: file.name });
    const question = { title, text: t("removeText"), action: t("remove") };
    confirmDialog(this.element, { ...question, submit })?.addEventListener("close", () => {
      if (!this.holder.files.some(({ id }) => id === file.id)) this.takeFocus();
    });
  }

  /** @param {unknown} error */
  #complain(error) {
    this.#problem.textContent = reason(error);
  }

  /** @param {StoredFile} file */
  #row(file) {
    const { holder } = this;
    const record = holder instanceof RecordField && !holder.knowsOnlyOwn && holder;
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
      file.media_type !== "" && h("span", { class: "muted" }, bytes(file.size)),
      record && iconButton("download", t("downloadFile", { name: file.name }), save),
      holder.canRemove && iconButton("close", t("removeFile", { name: file.name }), () => this.#remove(file)),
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
