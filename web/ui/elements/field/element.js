import { BaseElement } from "../base-element.js";
import { commonStyles } from "../styles/common.js";
import { fieldStyles } from "../styles/field.js";
import { overlayStyles } from "../styles/overlays.js";
import { Field } from "./field.js";
import { RecordField, StagedField } from "./holders.js";

/** @typedef {import("../types.js").Access} Access */

const TARGET_ATTRIBUTES = ["record", "type", "field", "accept", "multiple", "max-files", "max-bytes"];
const FORM_ATTRIBUTES = ["name", "required", "files"];
const NO_RIGHTS = /** @type {Access} */ (/** @type {unknown} */ ({ can: () => false, maxBytes: null }));

/** `<attache-field>`: a record's field, or without `record` a form control whose value is its files' ids. */
export class FieldElement extends BaseElement {
  static formAssociated = true;
  static observedAttributes = ["tenant", "token", "token-url", ...TARGET_ATTRIBUTES, ...FORM_ATTRIBUTES];
  #internals = this.attachInternals();
  /** @type {Field | null} */
  #field = null;
  #staged = new StagedField([]);

  constructor() {
    super([commonStyles, overlayStyles, fieldStyles], {
      target: () => TARGET_ATTRIBUTES.map((name) => this.getAttribute(name)),
      build: (access, replaced) => this.#build(access, replaced),
      meanwhile: () => this.#meanwhile(),
    });
    // The parser may add the children after the element is made.
    new MutationObserver(() => this.#disableFallback()).observe(this, { childList: true, subtree: true });
    this.#internals.role = "group";
    // A click on its <label> arrives at the element itself.
    this.addEventListener("click", (event) => event.composedPath()[0] === this && this.focus());
  }

  /** Scripts that clone a form's row, such as Django's, renumber its controls through this. */
  get name() {
    return this.getAttribute("name") ?? "";
  }

  set name(name) {
    this.setAttribute("name", name);
  }

  /** The ids of the files. */
  get value() {
    return this.files.map(({ id }) => id);
  }

  get files() {
    return [...((this.hasAttribute("record") ? this.#field?.holder : this.#staged)?.files ?? [])];
  }

  set files(files) {
    this.#staged.files = [...files];
    this.#field?.render();
    this.#updateForm();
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
    this.#field?.render();
    this.#updateForm();
  }

  connectedCallback() {
    this.adoptProperty("name");
    this.adoptProperty("files");
    this.#disableFallback();
    super.connectedCallback();
  }

  /** @type {BaseElement["attributeChangedCallback"]} */
  attributeChangedCallback(name, before, value) {
    if (!FORM_ATTRIBUTES.includes(name)) return super.attributeChangedCallback(name, before, value);
    if (name === "files" && value !== before) this.#showInitialFiles();
    else this.#updateForm();
  }

  /** The uploads are left to expire: the application may still be saving them. */
  formResetCallback() {
    if (this.hasAttribute("record")) return;
    this.#field?.queue.cancel();
    this.#showInitialFiles();
  }

  /** @param {boolean} disabled */
  formDisabledCallback(disabled) {
    if (this.#field) this.#field.element.disabled = disabled;
  }

  #showInitialFiles() {
    this.#staged.files = JSON.parse(this.getAttribute("files") || "[]");
    this.#field?.render();
    this.#updateForm();
  }

  /** Controls among the children stand in for the element until its script has loaded. */
  #disableFallback() {
    if (this.hasAttribute("record")) return;
    for (const control of this.querySelectorAll("input, select, textarea")) {
      control.setAttribute("disabled", "");
    }
  }

  #meanwhile() {
    this.#staged = new StagedField(this.#staged.given);
    this.#field = null;
    if (!this.hasAttribute("record")) return this.#show(NO_RIGHTS, this.#staged);
    this.#updateForm();
    return null;
  }

  /**
   * @param {Access} access
   * @param {AbortSignal} replaced
   */
  async #build(access, replaced) {
    const record = this.getAttribute("record");
    const holder = record ? new RecordField(access, record, this.requiredAttribute("field")) : null;
    await holder?.load();
    replaced.throwIfAborted();
    this.frame.replaceChildren(this.#show(access, holder ?? this.#stage(access)));
    this.#updateForm();
  }

  /** @param {Access} access */
  #stage(access) {
    const type = this.getAttribute("type");
    const slot = type ? { type, field: this.requiredAttribute("field") } : null;
    return (this.#staged = new StagedField(this.#staged.given, access, slot, {
      accept: this.getAttribute("accept")?.match(/[^,\s]+/g) ?? [],
      max_bytes: Number(this.getAttribute("max-bytes")) || null,
      max_files: Number(this.getAttribute("max-files")) || (this.hasAttribute("multiple") ? null : 1),
    }));
  }

  /**
   * @param {Access} access
   * @param {RecordField | StagedField} holder
   */
  #show(access, holder) {
    const onChange = () => {
      this.#updateForm();
      if (this.#field?.holder === holder) this.announceChange({ files: this.files });
    };
    this.#field = new Field(access, holder, { onChange, onQueue: () => this.#updateForm() });
    this.#field.element.disabled = this.matches(":disabled");
    this.#updateForm();
    return this.#field.element;
  }

  #updateForm() {
    const name = this.getAttribute("name");
    const data = new FormData();
    if (name && !this.hasAttribute("record")) for (const id of this.value) data.append(name, id);
    this.#internals.setFormValue(data);
    const anchor = this.#field?.picker?.isConnected ? this.#field.picker : undefined;
    if (this.#field?.queue.size) {
      this.#internals.setValidity({ customError: true }, "Finish or cancel the uploads first.", anchor);
    } else {
      const valueMissing = this.hasAttribute("required") && this.value.length === 0;
      this.#internals.setValidity({ valueMissing }, "Add a file.", anchor);
    }
  }
}
