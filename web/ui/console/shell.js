// What surrounds every screen: the navigation, the tenant and the banner.
import { fill, h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { switcher } from "./names.js";
import { brand, words } from "./parts.js";
import { go, href } from "./route.js";
import { signOut } from "./session.js";
import { watchStatus } from "./status.js";

/** @import { Route } from "./route.js" */

const ICONS = /** @type {const} */ ({
  files: "folder",
  bin: "bin",
  records: "records",
  settings: "settings",
  health: "health",
});

export class Shell {
  content = h("div", { class: "content" });
  #tenant = h("div", { class: "tenant" });
  #banner = h("div", { role: "status" });
  #review = h("a", null, "Review");
  #bannerText = "";
  #closed = new AbortController();
  #links = Object.entries(ICONS).map(([screen, symbol]) => ({
    screen,
    link: h("a", null, icon(symbol), words(screen)),
  }));

  constructor() {
    const skipToContent = () => this.content.querySelector("h1")?.focus();
    const sidebar = h(
      "header",
      { class: "sidebar" },
      h("button", { class: "skip", type: "button", onclick: skipToContent }, "Skip to content"),
      brand(),
      this.#tenant,
      h("nav", { "aria-label": "Console" }, this.#links.map(({ link }) => link)),
      h(
        "div",
        { class: "account" },
        h("a", { href: "docs" }, "API reference"),
        h("button", { type: "button", onclick: () => signOut() }, "Sign out"),
      ),
    );
    fill(document.body, h("div", { class: "shell" }, sidebar, h("main", null, this.#banner, this.content)));
    watchStatus({ seconds: 30, signal: this.#closed.signal }, (status) => status && this.#warn(status));
  }

  /** @param {Route} route */
  point({ screen, tenant, area, scope }) {
    document.title = [words(screen), tenant, "Attaché"].filter(Boolean).join(" · ");
    for (const item of this.#links) {
      item.link.href = href({ screen: item.screen, tenant, area });
      item.link.ariaCurrent = item.screen === screen ? "page" : null;
    }
    this.#review.href = href({ screen: "health", tenant, area });
    /** @param {string} name */
    const onChoose = (name) => go({ screen, tenant: name, scope });
    fill(this.#tenant, switcher({ noun: "Tenant", current: tenant, listPath: "v1/tenants", onChoose }));
  }

  close() {
    this.#closed.abort();
  }

  /** @param {import("./status.js").Status} status */
  #warn({ needs_review, alarms, dead_letters }) {
    const causes = [
      alarms.length > 0 && count(alarms.length, "alarm"),
      dead_letters > 0 && count(dead_letters, "dead letter"),
    ];
    const text = needs_review ? `Needs review: ${causes.filter(Boolean).join(" and ")}.` : "";
    // A screen reader would announce the same text again.
    if (text === this.#bannerText) return;
    this.#bannerText = text;
    fill(this.#banner, needs_review && h("p", { class: "banner" }, icon("alert"), text, this.#review));
  }
}
