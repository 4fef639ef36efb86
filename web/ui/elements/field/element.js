import { BaseElement } from "../base-element.js";
import { commonStyles } from "../styles/common.js";
import { fieldStyles } from "../styles/field.js";
import { overlayStyles } from "../styles/overlays.js";
import { Field } from "./field.js";
import { RecordField, StagedField } from "./holders.js";

const TARGET_ATTRIBUTES = ["record", "type", "field", "accept", "multiple"];
const FORM_ATTRIBUTES = ["name", "required"];

/** `<attache-field>`: a record's field, or without `record` a form control whose value is its upload ids. */
export class FieldElement extends BaseElement {
  static formAssociated = true;
  static observedAttributes = ["tenant", "token", "token-url", ...TARGET_ATTRIBUTES, ...FORM_ATTRIBUTES];
  #internals = this.attachInternals();
  /** @type {Field | null} */
  #field = null;

  constructor() {
    super([commonStyles, overlayStyles, fieldStyles], {
      target: () => TARGET_ATTRIBUTES.map((name) => this.getAttribute(name)),
      build: (access, replaced) => this.#build(access, replaced),
    });
    this.#internals.role = "group";
    // A click on its <label> arrives at the element itself.
    this.addEventListener("click", (event) => event.composedPath()[0] === this && this.focus());
  }

  /** The ids of the uploads, or with `record` of the files. */
  get value() {
    return this.files.map(({ id }) => id);
  }

  get files() {
    return [...(this.#field?.holder.files ?? [])];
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

  /** @type {BaseElement["attributeChangedCallback"]} */
  attributeChangedCallback(name, before, value) {
    if (FORM_ATTRIBUTES.includes(name)) this.#updateForm();
    else super.attributeChangedCallback(name, before, value);
  }

  /** The uploads are left to expire: the application may still be saving them. */
  formResetCallback() {
    if (!(this.#field?.holder instanceof StagedField)) return;
    this.#field.holder.files = [];
    this.#field.queue.cancel();
    this.#field.render();
  }

  /** @param {boolean} disabled */
  formDisabledCallback(disabled) {
    if (this.#field) this.#field.element.disabled = disabled;
  }

  /**
   * @param {import("../types.js").Access} access
   * @param {AbortSignal} replaced
   */
  async #build(access, replaced) {
    const holder = await this.#holder(access);
    replaced.throwIfAborted();
    const onChange = () => {
      this.#updateForm();
      if (!replaced.aborted) this.announceChange({ files: this.files });
    };
    const field = new Field(access, holder, { onChange, onQueue: () => this.#updateForm() });
    field.element.disabled = this.matches(":disabled");
    this.#field = field;
    replaced.addEventListener("abort", () => {
      this.#field = null;
      this.#updateForm();
    });
    this.frame.replaceChildren(field.element);
    this.#updateForm();
  }

  /** @param {import("../types.js").Access} access */
  async #holder(access) {
    const record = this.getAttribute("record");
    if (record) {
      const holder = new RecordField(access, record, this.requiredAttribute("field"));
      await holder.load();
      return holder;
    }
    const type = this.getAttribute("type");
    return new StagedField(access, type ? { type, field: this.requiredAttribute("field") } : null, {
      accept: this.getAttribute("accept")?.match(/[^,\s]+/g) ?? [],
      max_bytes: null,
      max_files: this.hasAttribute("multiple") ? null : 1,
    });
  }

  #updateForm() {
    const name = this.getAttribute("name");
    const data = new FormData();
    if (name && !this.hasAttribute("record")) for (const id of this.value) data.append(name, id);
    this.#internals.setFormValue(data);
    const anchor = this.#field?.picker;
    if (this.#field?.queue.size) {
      this.#internals.setValidity({ customError: true }, "Finish or cancel the uploads first.", anchor);
    } else {
      const valueMissing = this.hasAttribute("required") && this.value.length === 0;
      this.#internals.setValidity({ valueMissing }, "Add a file.", anchor);
    }
  }
}
