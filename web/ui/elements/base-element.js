import { fill, h } from "../shared/dom.js";
import { Access } from "./access.js";
import { watchChanges } from "./live.js";
import { adoptProperties } from "./properties.js";
import { Session, bearerOf } from "./session.js";
import { TokenSource } from "./token-source.js";
import { UploadsPanel } from "./upload/panel.js";
import { failure, ignoreSecondClicks, loading } from "./widgets.js";
import { language } from "./words.js";

/** @typedef {import("./session.js").Supply} Supply */

/**
 * @typedef {object} Content
 * @property {() => {place: string | null, options?: unknown} | null} target What to show, if known yet.
 * @property {(access: Access, replaced: AbortSignal) => Promise<void>} build Fills the view.
 * @property {(session: Session) => void} [enter] Told whose the token is, before the server is asked.
 * @property {() => Node | null} [meanwhile] What can be shown without the server.
 * @property {import("./upload/panel.js").Listeners} uploads
 */

export const BASE_ATTRIBUTES = ["tenant", "token-url", "live"];

/**
 * What both elements share: a token, a shadow root, and starting over when the user or the target changes.
 * Starting over loses nothing, since neither uploads nor a form's files are part of what is rebuilt.
 */
export class BaseElement extends HTMLElement {
  content = h("div", { class: "content" });
  frame = h("div", { class: "frame", part: "frame" }, this.content);
  /** @type {string | Supply | null} */
  #token = null;
  /** @type {TokenSource | null} */
  #source = null;
  /** @type {Session | null} */
  #session = null;
  #kind;
  #attempt = 0;
  #target = "";
  #showing = new AbortController();

  /**
   * @param {CSSStyleSheet[]} styles
   * @param {Content} kind
   */
  constructor(styles, kind) {
    super();
    this.#kind = kind;
    this.uploads = new UploadsPanel(kind.uploads);
    this.frame.append(this.uploads.element);
    ignoreSecondClicks(this.frame);
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = styles;
    root.append(this.frame);
  }

  get token() {
    return this.#token;
  }

  /** A new token with the same user and rights disturbs nothing. */
  set token(token) {
    this.#token = token;
    this.#connectSoon();
  }

  connectedCallback() {
    adoptProperties(this);
    language.addEventListener("change", this.startOver);
    this.#connectSoon();
  }

  disconnectedCallback() {
    language.removeEventListener("change", this.startOver);
    this.closeDialogs();
    this.#connectSoon();
  }

  /**
   * @param {string} name
   * @param {string | null} before
   * @param {string | null} value
   */
  attributeChangedCallback(name, before, value) {
    // The same address may answer for another user by now.
    if (value === before && name !== "token-url") return;
    if (name === "token") this.#token = value;
    if (name === "token-url") this.#source = null;
    this.#connectSoon();
  }

  closeDialogs() {
    for (const dialog of this.frame.querySelectorAll("dialog")) dialog.close();
  }

  /**
   * @param {string} type
   * @param {object} detail
   */
  announce(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { bubbles: true, detail }));
  }

  /**
   * @param {Access} access
   * @param {string} holder
   * @param {import("./live.js").Notice} notice
   */
  watchChanges(access, holder, notice) {
    if (this.getAttribute("live") === "off" || access.isVisit || !access.can("read")) return;
    watchChanges(access.session, holder, notice, this.#showing.signal);
  }

  /** Builds the view anew. */
  startOver = () => {
    this.#target = "";
    this.#connectSoon();
  };

  /** Attributes tend to be set in a row, and a move is a removal and an insertion. The last state counts. */
  #connectSoon() {
    const attempt = ++this.#attempt;
    const isCurrent = () => attempt === this.#attempt;
    queueMicrotask(() => {
      if (isCurrent()) this.#connect(isCurrent).catch((error) => isCurrent() && this.#fail(error));
    });
  }

  /** @returns {Supply | null} the present one, which later changes to the element do not affect */
  #supply() {
    const [url, token] = [this.getAttribute("token-url"), this.#token];
    if (url) return (this.#source ??= new TokenSource(url)).get;
    return typeof token === "function" ? token : token ? () => token : null;
  }

  /** @param {() => boolean} isCurrent */
  async #connect(isCurrent) {
    const [tenant, wanted] = [this.getAttribute("tenant"), this.isConnected && this.#kind.target()];
    const target = JSON.stringify([tenant, wanted, this.getAttribute("live")]);
    if (target !== this.#target) {
      // Another target may well need another token.
      this.#source = null;
      this.#target = target;
      this.#clear(loading());
    }
    if (!this.isConnected) return this.uploads.stop();
    const supply = this.#supply();
    if (!supply || !tenant || !wanted) return this.#clear(loading());
    this.content.classList.toggle("unsure", this.#session !== null);
    const token = await supply();
    if (!isCurrent()) return;
    this.content.classList.remove("unsure");
    if (this.#session?.identity === bearerOf(token).identity) this.#session.supply = supply;
    else this.#open(tenant, token, supply, wanted.place);
  }

  /**
   * @param {string} tenant
   * @param {string} token
   * @param {Supply} supply
   * @param {string | null} place
   */
  async #open(tenant, token, supply, place) {
    this.#clear(loading());
    const { signal } = this.#showing;
    const session = new Session(tenant, token, supply, () => signal.aborted || this.#connectSoon());
    this.#session = session;
    this.#kind.enter?.(session);
    this.uploads.show(null, session.user);
    try {
      const caller = await session.tenant.caller();
      signal.throwIfAborted();
      await this.#kind.build(new Access(session, caller, place), signal);
    } catch (error) {
      if (signal.aborted) return;
      // A token that was set meanwhile has not had its try.
      if (session.supply === supply) this.#fail(error);
      else this.startOver();
    }
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#clear(failure(error, this.startOver));
  }

  /** @param {Node} placeholder */
  #clear(placeholder) {
    this.#showing.abort();
    this.#showing = new AbortController();
    this.#session = null;
    this.closeDialogs();
    this.uploads.show(null, null);
    this.content.classList.remove("unsure");
    fill(this.content, this.#kind.meanwhile?.(), placeholder);
  }
}
