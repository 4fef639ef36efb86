// What surrounds every screen: the navigation, the tenant and the banner.
import { cancelUploads, unfinishedUploads } from "../../elements.js";
import { fill, h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { searchTenants, switcher } from "./chooser.js";
import { ask } from "./dialogs.js";
import { brand, button, words } from "./parts.js";
import { go, href } from "./route.js";
import { SCREENS } from "./screens.js";
import { signOut } from "./session.js";
import { dropUnsavedChanges, unsavedChanges } from "./settings-form.js";
import { watchStatus } from "./status.js";

/** @import { Route } from "./route.js" */

async function signOutWithCare() {
  const losses = [
    unfinishedUploads() > 0 && count(unfinishedUploads(), "unfinished upload"),
    unsavedChanges() > 0 && count(unsavedChanges(), "unsaved setting"),
  ].filter(Boolean);
  const question = { title: "Sign out?", body: [`You would lose ${losses.join(" and ")}.`], danger: true };
  if (losses.length > 0 && !(await ask({ ...question, action: "Sign out anyway" }))) return;
  dropUnsavedChanges();
  signOut();
}

export class Shell {
  content = h("div", { class: "content" });
  #tenant = h("div", { class: "tenant" });
  #banner = h("div", { role: "status" });
  #review = h("a", null, "Review");
  #bannerText = "";
  #closed = new AbortController();
  /** Files leads back to the folder that the user left. @type {Route | undefined} */
  #lastFiles;
  #links = Object.entries(SCREENS).map(([screen, { symbol, scope }]) => ({
    target: { screen, scope },
    link: h("a", null, icon(symbol), words(screen)),
  }));

  constructor() {
    const skipToContent = () => this.content.querySelector("h1")?.focus();
    const account = [h("a", { href: "docs" }, "API reference"), button("Sign out", signOutWithCare)];
    const sidebar = h(
      "header",
      { class: "sidebar" },
      h("button", { class: "skip", type: "button", onclick: skipToContent }, "Skip to content"),
      brand(),
      this.#tenant,
      h("nav", { "aria-label": "Console" }, this.#links.map(({ link }) => link)),
      h("div", { class: "account" }, account),
    );
    fill(document.body, h("div", { class: "shell" }, sidebar, h("main", null, this.#banner, this.content)));
    watchStatus({ seconds: 30, signal: this.#closed.signal }, (reading) => {
      if (typeof reading !== "string") this.#warn(reading);
    });
  }

  /** @param {Route} route */
  point(route) {
    const { screen, tenant, area, scope } = route;
    document.title = [words(screen), tenant, "Attaché"].filter(Boolean).join(" · ");
    if (screen === "files") this.#lastFiles = route;
    const last = this.#lastFiles;
    const folder = last?.tenant === tenant && last?.area === area ? last?.folder : undefined;
    for (const { target, link } of this.#links) {
      link.href = href({ tenant, area, ...target, folder: target.screen === "files" ? folder : undefined });
      link.ariaCurrent = target.screen === screen ? "page" : null;
    }
    this.#review.href = href({ screen: "health", tenant, area });
    /** @param {string} name */
    const onChoose = (name) => go({ screen, tenant: name, scope });
    const startSearch = () => searchTenants;
    fill(this.#tenant, switcher({ noun: "Tenant", current: tenant, startSearch, onChoose }));
  }

  close() {
    this.#closed.abort();
    cancelUploads();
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
