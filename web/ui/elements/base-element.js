import { AttacheError, connect } from "../shared/server.js";
import { fill, h } from "../shared/dom.js";
import { TokenSource } from "./token-source.js";
import { failure, loading } from "./widgets.js";

/** @typedef {import("./types.js").Access} Access */
/** @typedef {string | ((refused?: string) => string | Promise<string>) | null} Token */

const RECONNECT_MS = 5000;

/**
 * @typedef {object} Content
 * @property {() => (string | null)[]} target The attributes that say what to show. Throws if one is missing.
 * @property {(access: Access, replaced: AbortSignal) => Promise<void>} build Fills the frame.
 * @property {() => Node | null} [meanwhile] What can be shown without the server.
 */

/** What both elements share: a token, a shadow root, and starting over when their target changes. */
export class BaseElement extends HTMLElement {
  frame = h("div", { class: "frame", part: "frame" });
  /** @type {Token} */
  #token = null;
  /** @type {TokenSource | null} */
  #source = null;
  #client = connect((refused) => {
    const token = this.#source?.get(refused) ?? this.#token;
    return typeof token === "function" ? token(refused) : token;
  });
  #content;
  #attempt = 0;
  /** The target and the rights that are on show, or null while nothing is. */
  #shown = /** @type {string | null} */ (null);
  #showing = new AbortController();

  /**
   * @param {CSSStyleSheet[]} styles
   * @param {Content} content
   */
  constructor(styles, content) {
    super();
    this.#content = content;
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = styles;
    root.append(this.frame);
  }

  get token() {
    return this.#token;
  }

  /** A new token with the same rights disturbs nothing, not even a running upload. */
  set token(token) {
    this.#token = token;
    this.#connectSoon();
  }

  connectedCallback() {
    this.adoptProperty("token");
    this.#connectSoon();
  }

  /**
   * A property that was set before the element was defined hides the accessor.
   * @param {string} name
   */
  adoptProperty(name) {
    if (!Object.hasOwn(this, name)) return;
    const value = Reflect.get(this, name);
    Reflect.deleteProperty(this, name);
    Reflect.set(this, name, value);
  }

  /**
   * @param {string} name
   * @param {string | null} before
   * @param {string | null} value
   */
  attributeChangedCallback(name, before, value) {
    if (value === before) return;
    if (name === "token") this.#token = value;
    if (name === "token-url") this.#source = value ? new TokenSource(value) : null;
    this.#connectSoon();
  }

  /** @param {string} name */
  requiredAttribute(name) {
    const value = this.getAttribute(name);
    if (!value) throw new Error(`<${this.localName}> needs the attribute "${name}".`);
    return value;
  }

  /** @param {object} detail */
  announceChange(detail) {
    this.dispatchEvent(new CustomEvent("change", { bubbles: true, detail }));
  }

  /** Attributes tend to be set in a row, and only the last state counts. */
  #connectSoon() {
    const attempt = ++this.#attempt;
    const isCurrent = () => attempt === this.#attempt;
    queueMicrotask(async () => {
      if (!isCurrent() || !this.isConnected) return;
      try {
        await this.#connect(isCurrent);
      } catch (error) {
        if (!isCurrent()) return;
        const isOutage = error instanceof AttacheError && (error.status === 0 || error.status >= 500);
        // Starting over would lose the uploads, and the files that a form has staged.
        if (isOutage && this.#shown) setTimeout(() => isCurrent() && this.#connectSoon(), RECONNECT_MS);
        else this.#fail(error);
      }
    });
  }

  /** @param {() => boolean} isCurrent */
  async #connect(isCurrent) {
    if (!this.#token && !this.#source) return this.#clear(loading());
    const name = this.requiredAttribute("tenant");
    const target = JSON.stringify([name, this.#content.target()]);
    if (!this.#shown?.startsWith(target)) this.#clear(loading());
    const tenant = this.#client.tenant(name);
    const { subject, scope, can, share, max_bytes: maxBytes } = await tenant.caller();
    const wanted = target + JSON.stringify([subject, scope, can, maxBytes]);
    if (!isCurrent() || wanted === this.#shown) return;
    this.#clear(loading());
    /** @type {Access} */
    const access = {
      tenant,
      can: (right) => can.includes(right) || (right === "add" && can.includes("write")),
      maxBytes,
      isVisit: Boolean(share),
    };
    const { signal } = this.#showing;
    this.#shown = wanted;
    await this.#content.build(access, signal).catch((error) => signal.aborted || this.#fail(error));
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#clear(failure(error, () => this.#connectSoon()));
  }

  /** @param {Node} placeholder */
  #clear(placeholder) {
    this.#showing.abort();
    this.#showing = new AbortController();
    this.#shown = null;
    fill(this.frame, this.#content.meanwhile?.(), placeholder);
  }
}
