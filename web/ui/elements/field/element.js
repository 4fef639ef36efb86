import { fill } from "../../shared/dom.js";
import { BASE_ATTRIBUTES, BaseElement } from "../base-element.js";
import { reflect } from "../properties.js";
import { commonStyles } from "../styles/common.js";
import { fieldStyles } from "../styles/field.js";
import { overlayStyles } from "../styles/overlays.js";
import { UploadQueue } from "../upload/queue.js";
import { NO_RULES, strictest } from "../upload/rules.js";
import { t } from "../words.js";
import { Field } from "./field.js";
import { RecordField, StagedField, declaredRules } from "./holders.js";

/** @typedef {import("../types.js").Access} Access */
/** @typedef {import("../types.js").StoredFile} StoredFile */

const TEXTS = ["record", "type", "field", "accept", "max-files", "max-bytes"];
const TARGET_ATTRIBUTES = [...TEXTS, "multiple", "closed"];
const FLAGS = ["multiple", "closed", "required", "disabled"];
const FORM_ATTRIBUTES = ["files", "required", "disabled"];
/** One at a time, so that the files keep the order in which they were chosen. */
const UPLOADS_AT_ONCE = 1;

/** `<attache-field>`: a record's field, or without `record` a form control whose value is its files' ids. */
export class FieldElement extends BaseElement {
  static formAssociated = true;
  static observedAttributes = [...BASE_ATTRIBUTES, ...TEXTS, ...FLAGS, "token", "name", "files"];
  static {
    reflect(this, { texts: [...BASE_ATTRIBUTES, ...TEXTS, "name"], flags: FLAGS });
  }

  #internals = this.attachInternals();
  /** @type {Field | null} */
  #field = null;
  #staged = new StagedField(() => this.#changed());
  /** @type {UploadQueue | null} */
  #staging = null;
  /** Files that the page gave by their ids alone. @type {WeakSet<StoredFile>} */
  #unnamed = new WeakSet();
  #hadRecord = false;
  #filesAreUnreadable = false;

  constructor() {
    super([commonStyles, overlayStyles, fieldStyles], {
      target: () => this.#target(),
      build: (access, replaced) => this.#build(access, replaced),
      enter: (session) => this.#enter(session),
      meanwhile: () => this.#show(null, this.#isFormControl ? this.#staged : null, null),
      uploads: {
        onChange: () => this.#updateForm(),
        onArrival: (queue, file) => this.#onArrival(queue, file),
        onLeave: () => this.#field?.takeFocus(),
      },
    });
    // The parser may add the children after the element is made.
    new MutationObserver(() => this.#disableFallback()).observe(this, { childList: true, subtree: true });
    this.#internals.role = "group";
    // A click on its <label> arrives at the element itself.
    this.addEventListener("click", (event) => event.composedPath()[0] === this && this.focus());
  }

  /** @returns {string[]} the ids of the files */
  get value() {
    return this.files.map(({ id }) => id);
  }

  /** @param {string[] | string | null} ids */
  set value(ids) {
    /** @param {string} id */
    const unnamed = (id) => {
      const file = { id, name: id, size: 0, media_type: "" };
      this.#unnamed.add(file);
      return file;
    };
    this.files = [ids || []].flat().map((id) => this.#staged.find(id) ?? unnamed(id));
    this.#nameFiles();
  }

  /** @returns {StoredFile[]} */
  get files() {
    return [...((this.#isFormControl ? this.#staged : this.#field?.holder)?.files ?? [])];
  }

  /** @param {StoredFile[] | string | null} files JSON goes to the attribute, which acts only on a change. */
  set files(files) {
    if (typeof files === "string") this.setAttribute("files", files);
    else this.#give(files ?? []);
  }

  get form() {
    return this.#internals.form;
  }

  get validity() {
    return this.#internals.validity;
  }

  get validationMessage() {
    return this.#internals.validationMessage;
  }

  checkValidity() {
    return this.#internals.checkValidity();
  }

  reportValidity() {
    return this.#internals.reportValidity();
  }

  /** @param {FocusOptions} [options] */
  focus(options) {
    this.#field?.picker?.focus(options);
  }

  /** Shows what has changed elsewhere. */
  async refresh() {
    if (this.#field?.holder instanceof RecordField) await this.#field.holder.load();
    this.#render();
  }

  connectedCallback() {
    super.connectedCallback();
    this.#disableFallback();
  }

  /** @type {BaseElement["attributeChangedCallback"]} */
  attributeChangedCallback(name, before, value) {
    // A framework writes this if it comes before the element's script.
    if (FLAGS.includes(name) && value === "false") return this.removeAttribute(name);
    if (name === "record" && value !== null) this.#hadRecord = true;
    if (name === "files" && value !== before) this.#readFilesAttribute(value);
    if (!FORM_ATTRIBUTES.includes(name)) super.attributeChangedCallback(name, before, value);
    this.#updateForm();
  }

  /** The uploads are left to expire: the application may still be saving them. */
  formResetCallback() {
    this.#staging?.cancel();
    this.#give(this.#staged.initial);
  }

  /** @param {boolean} disabled */
  formDisabledCallback(disabled) {
    if (this.#field) this.#field.element.disabled = disabled;
  }

  /** A record's field whose `record` is not known yet must not stage files that no form would send. */
  get #isFormControl() {
    const [record, name, type, field] = this.#attributes("record", "name", "type", "field");
    if (record !== null) return false;
    return this.#hadRecord ? Boolean(name && this.form) : Boolean(name || type || !field);
  }

  /** @param {...string} names */
  #attributes(...names) {
    return names.map((name) => this.getAttribute(name));
  }

  #target() {
    const [record, type, field] = this.#attributes("record", "type", "field");
    if ((record || type) && !field) throw new Error("This element needs a `field` attribute.");
    const options = this.#attributes(...TARGET_ATTRIBUTES);
    if (this.#isFormControl) return { place: null, options };
    return record && !record.endsWith("/") ? { place: `records/${record}/fields/${field}`, options } : null;
  }

  /** @param {Access["session"]} session */
  #enter({ user, tenantName }) {
    const earlier = this.#staging?.session;
    if (!earlier || (earlier.user === user && earlier.tenantName === tenantName)) return;
    this.#staging?.cancel();
    this.#staging = null;
    this.#staged.dropUploads();
    this.#changed();
  }

  /**
   * @param {Access} access
   * @param {AbortSignal} replaced
   */
  async #build(access, replaced) {
    const [record, field] = [this.getAttribute("record"), this.getAttribute("field") ?? ""];
    if (!record) return this.#buildFormControl(access, replaced);
    // It is watched from before the files are read, so that none arrives unseen in between.
    const queue = UploadQueue.at(access, { record, field }, UPLOADS_AT_ONCE);
    const holder = new RecordField(access, record, field);
    this.uploads.show(queue, access.session.user);
    await holder.load();
    replaced.throwIfAborted();
    fill(this.content, this.#show(access, holder, queue));
    this.watchChanges(access, `records/${record}`, () => this.refresh());
  }

  /**
   * @param {Access} access
   * @param {AbortSignal} replaced
   */
  async #buildFormControl(access, replaced) {
    const { session } = access;
    const queue = (this.#staging ??= new UploadQueue(session, UPLOADS_AT_ONCE));
    queue.session = session;
    this.uploads.show(queue, session.user);
    const [type, field] = this.#attributes("type", "field");
    const slot = type && field ? { type, field } : null;
    const declared = slot ? await declaredRules(access.tenant, slot) : NO_RULES;
    replaced.throwIfAborted();
    this.#staged.slot = slot;
    this.#staged.rules = strictest(declared, {
      accept: this.getAttribute("accept")?.match(/[^,\s]+/g) ?? [],
      max_bytes: Number(this.getAttribute("max-bytes")) || null,
      max_files: Number(this.getAttribute("max-files")) || (this.hasAttribute("multiple") ? null : 1),
    });
    fill(this.content, this.#show(access, this.#staged, queue));
    this.#nameFiles();
  }

  /**
   * @param {Access | null} access
   * @param {RecordField | StagedField | null} holder
   * @param {UploadQueue | null} queue
   */
  #show(access, holder, queue) {
    const adding = access?.can("add") && !this.hasAttribute("closed") ? queue : null;
    const field = holder && new Field(access, holder, adding, () => field === this.#field && this.#changed());
    this.#field = field;
    this.formDisabledCallback(this.matches(":disabled"));
    this.#updateForm();
    return field?.element ?? null;
  }

  /**
   * @param {UploadQueue} queue
   * @param {StoredFile} file
   */
  #onArrival(queue, file) {
    const holder = this.#field?.holder;
    if (queue === this.#staging || queue !== this.uploads.current) return;
    if (!(holder instanceof RecordField)) return this.startOver();
    holder.receive(file);
    this.#changed();
    // Only for its thumbnail.
    this.refresh().catch(() => {});
  }

  #changed() {
    this.#render();
    const [tenant, record, field] = this.#attributes("tenant", "record", "field");
    this.announce("change", { files: this.files, tenant, record, field });
  }

  /** @param {string | null} json */
  #readFilesAttribute(json) {
    try {
      this.#give(JSON.parse(json || "[]"));
    } catch (cause) {
      // Sent without them, an edit form would remove them.
      this.#filesAreUnreadable = true;
      console.error("The `files` attribute of <attache-field> has to be a JSON list of files.", cause);
    }
  }

  /** @param {StoredFile[]} files */
  #give(files) {
    // Another list is another form's, such as the next record's. The page also gives back what it was told.
    const idsOf = (/** @type {StoredFile[]} */ list) => list.map(({ id }) => id).sort().join();
    if (idsOf(files) !== idsOf(this.#staged.files)) this.#staging?.cancel();
    this.#staged.give(files);
    this.#filesAreUnreadable = false;
    this.#render();
  }

  async #nameFiles() {
    const tenant = this.#staging?.session.tenant;
    for (const file of tenant ? this.#staged.files.filter((it) => this.#unnamed.delete(it)) : []) {
      const { name, size, media_type } = (await tenant?.staged(file.id).catch(() => null)) ?? file;
      Object.assign(file, { name, size, media_type });
      this.#render();
    }
  }

  /** Controls among the children stand in for the element until its script has loaded. */
  #disableFallback() {
    if (!this.#isFormControl) return;
    for (const control of this.querySelectorAll("input, select, textarea")) {
      control.setAttribute("disabled", "");
    }
  }

  #render() {
    this.#field?.render();
    this.#updateForm();
  }

  #updateForm() {
    const name = this.getAttribute("name");
    const data = new FormData();
    if (name && this.#isFormControl) for (const id of this.value) data.append(name, id);
    this.#internals.setFormValue(data);
    const anchor = this.#field?.picker?.isConnected ? this.#field.picker : undefined;
    const isBusy = (this.#isFormControl ? this.#staging : this.uploads.current)?.size;
    if (isBusy || this.#filesAreUnreadable) {
      const message = t(isBusy ? "uploadsUnfinished" : "notLoaded");
      this.#internals.setValidity({ customError: true }, message, anchor);
    } else {
      const valueMissing = this.hasAttribute("required") && this.value.length === 0;
      this.#internals.setValidity({ valueMissing }, t("fileRequired"), anchor);
    }
  }
}
