// A tenant's shares: who can open what without an account.
import { h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { ask, labelled, textInput } from "./dialogs.js";
import { holderLink } from "./links.js";
import { PAGE_SIZE, facts, listRow, pagedList } from "./list.js";
import { chip, failure, heading, time, words } from "./parts.js";
import { go } from "./route.js";
import { call, page, tenantPath } from "./session.js";
import { editShare, showLink } from "./share-form.js";

/**
 * @typedef {Record<"id" | "url" | "scope" | "state", string>} Identity
 * @typedef {Record<"label" | "subject" | "expires_at" | "last_used_at", string | null>} Notes
 * @typedef {Record<"max_downloads" | "max_bytes" | "max_total_bytes", number | null>} Limits
 * @typedef {Record<"visits" | "downloads" | "uploads", number>} Counts
 * @typedef {{can: string[], has_password: boolean, drive: {url: string, user: string} | null}} Access
 * @typedef {Identity & Notes & Limits & Counts & Access} Share
 */

/**
 * A scope has only the id of a folder or a document, so its name is looked up.
 * @param {string} tenant
 * @param {string} scope
 */
function scopeLink(tenant, scope) {
  const [, area, entry] = scope.match(/^areas\/([^/]+)\/entries\/(.+)$/) ?? [];
  const link = holderLink(tenant, entry ? `areas/${area}` : scope.replace(/\/fields\/[^/]+$/, ""), scope);
  if (!entry) return link;
  call("GET", tenantPath(tenant, "areas", area, "entries", entry)).then(
    ({ name }) => link.replaceChildren(`${name} in areas/${area}`),
    // One in the bin cannot be read, and keeps its id.
    () => {},
  );
  return link;
}

/** @param {Share} share */
function describe({ can, has_password, subject, expires_at, last_used_at, max_downloads, ...counts }) {
  const downloads = `${count(counts.downloads, "download")}${max_downloads ? ` of ${max_downloads}` : ""}`;
  const expiry = expires_at && ["until ", time(expires_at)];
  const lastUse = last_used_at && ["last used ", time(last_used_at)];
  const lock = has_password ? "password" : "no password";
  return [
    facts(`Can ${can.join(", ")}`, lock, expiry, subject && `of ${subject}`),
    facts(count(counts.visits, "visit"), downloads, count(counts.uploads, "upload"), lastUse),
  ];
}

/** @param {import("./route.js").Route & {tenant: string}} route */
export async function sharesScreen(route) {
  const { tenant, holder } = route;
  const path = tenantPath(tenant, "shares");

  /**
   * @param {Share} share
   * @returns {HTMLElement}
   */
  function row(share) {
    const { id, scope, label, state } = share;
    const body = ["Its link stops working at once, for good."];
    const question = { title: "End the share?", body, action: "End it", danger: true };
    const end = async () => (await ask(question, () => call("DELETE", `${path}/${id}`))) && "Ended.";
    const name = label ?? scope;
    const tone = state === "active" ? "good" : undefined;
    return listRow(
      [label && h("bdi", null, label), scopeLink(tenant, scope), chip(words(state), tone)],
      describe(share),
      h("button", { type: "button", "aria-label": `Link: ${name}`, onclick: () => showLink(share) }, "Link"),
      list.action("Change", name, () => editShare(`${path}/${id}`, share)),
      list.action("End", name, end),
    );
  }

  const list = pagedList({
    read: (cursor) => page(path, { scope: holder, cursor, limit: PAGE_SIZE }),
    row,
    empty: "None was found. A share is a link for someone with no account.",
  });
  const within = textInput({ value: holder, placeholder: "areas/p1" });
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    go({ ...route, holder: within.value.trim() });
  };
  const refusal = await list.load().catch((error) => h("p", { role: "alert" }, failure(error)));
  return [
    heading("Shares", list.action("New share", "", () => editShare(path))),
    h("form", { class: "filters", onsubmit }, labelled("Record or area", within), h("button", null, "Show")),
    h("div", { class: "card" }, refusal ?? list.element),
  ];
}
