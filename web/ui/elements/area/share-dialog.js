import { fill, h } from "../../shared/dom.js";
import { resolve } from "../../shared/server.js";
import { confirmDialog, sheetDialog } from "../dialogs.js";
import { button, iconButton } from "../widgets.js";
import { dateTime, t } from "../words.js";

/** @typedef {import("../types.js").Right} Right */
/** @typedef {import("../../../client/index.js").ShareData} Share */

/** From the most rights to the fewest. @type {[import("../words.js").Key, Right[]][]} */
const OFFERS = [
  ["shareToEdit", ["read", "write", "delete"]],
  ["shareToReadAndAdd", ["read", "add"]],
  ["shareToAdd", ["add"]],
  ["shareToRead", ["read"]],
];

/**
 * The user's links to one entry, and a form for another.
 * @param {import("./area.js").Area} area
 * @param {import("../types.js").Folder & {file?: unknown} | undefined} entry without one, the root
 * @param {(right: Right) => boolean} can
 */
export function shareDialog(area, entry, can) {
  const { shares } = area.access.tenant;
  const scope = entry ? `areas/${area.name}/entries/${entry.id}` : (area.access.root ?? "");
  const offers = OFFERS.filter(([, rights]) => {
    return rights.every((right) => can(right) && (right === "read" || !entry?.file));
  });
  const list = h("ul", { class: "rows" });
  const form = termsForm(offers.reverse(), (terms) => attempt(() => create(terms)));
  const title = t("shareTitle", { name: entry?.name ?? t("home") });
  const { attempt } = sheetDialog(area.element, title, list, form);

  /** @param {import("../../../client/index.js").ShareTerms} terms */
  async function create(terms) {
    const item = row(await shares.create({ scope, ...terms }));
    list.prepend(item);
    form.reset();
    item.querySelector("input")?.focus();
  }

  /** @param {Share} share */
  function row(share) {
    const url = share.url ? resolve(share.url) : "";
    const link = toCopy(url, { "aria-label": t("shareLink") });
    const copy = () => attempt(() => navigator.clipboard.writeText(url).then(() => t("copiedShare")));
    const submit = () => shares.delete(share.id).then(() => item.remove());
    const question = { title: t("endShareTitle"), text: t("endShareText"), action: t("endShare"), submit };
    const end = () => confirmDialog(area.element, question)?.addEventListener("close", () => {
      if (!item.isConnected) form.querySelector("select")?.focus();
    });
    /** @type {HTMLElement} */
    const item = h(
      "li",
      null,
      h("div", null, url && link, h("small", null, factsOf(share)), driveOf(share)),
      url && navigator.clipboard && button(t("copyShare"), copy),
      iconButton("bin", t("endShare"), end),
    );
    return item;
  }

  attempt(async () => {
    // The list also has the shares of what is beneath the scope.
    fill(list, (await shares.list({ scope }).all()).filter((share) => share.scope === scope).map(row));
  });
}

/**
 * @param {string} value
 * @param {Record<string, string>} [props]
 */
function toCopy(value, props) {
  const input = h("input", { type: "text", readonly: true, value, ...props });
  input.addEventListener("focus", () => input.select());
  return input;
}

/** @param {Share} share */
function driveOf({ drive, has_password }) {
  return drive && h(
    "details",
    null,
    h("summary", null, t("shareDrive")),
    h("label", null, t("shareDriveAddress"), toCopy(resolve(drive.url))),
    h("label", null, t("shareDriveUser"), toCopy(drive.user)),
    h("small", null, t(has_password ? "shareDrivePassword" : "shareDriveNoPassword")),
  );
}

/** @param {Share} share */
function factsOf({ state, label, can, has_password, expires_at, visits }) {
  const [offer] = OFFERS.find(([, rights]) => rights.every((right) => can.includes(right))) ?? [];
  return [
    state !== "active" && t("shareClosed"),
    label,
    offer && t(offer),
    has_password && t("shareHasPassword"),
    expires_at && t("shareUntil", { time: dateTime(expires_at) }),
    t("shareVisits", { count: visits }),
  ].filter(Boolean).join(" · ");
}

/**
 * @param {typeof OFFERS} offers
 * @param {(terms: import("../../../client/index.js").ShareTerms) => void} submit
 */
function termsForm(offers, submit) {
  const rights = h("select", null, offers.map(([key]) => h("option", null, t(key))));
  const password = h("input", { type: "text", autocomplete: "off", spellcheck: "false" });
  const lastDay = h("input", { type: "date", min: new Date().toLocaleDateString("sv") });
  const downloads = h("input", { type: "number", min: 1 });
  const note = h("input", { type: "text", maxlength: 255, autocomplete: "off" });
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    submit({
      can: offers[rights.selectedIndex][1],
      password: password.value || undefined,
      expires_at: lastDay.value ? new Date(`${lastDay.value}T23:59:59`) : undefined,
      max_downloads: downloads.valueAsNumber || undefined,
      label: note.value || undefined,
    });
  };
  /** @type {(key: import("../words.js").Key, control: Node) => Node} */
  const labelled = (key, control) => h("label", null, t(key), control);
  const optional = [
    labelled("sharePassword", password),
    labelled("shareLastDay", lastDay),
    labelled("shareMostDownloads", downloads),
    labelled("shareLabel", note),
  ];
  const create = h("div", { class: "buttons" }, h("button", { class: "button primary" }, t("createShare")));
  const pairs = h("div", { class: "pairs" }, optional);
  return h("form", { onsubmit }, labelled("shareRights", rights), pairs, create);
}
