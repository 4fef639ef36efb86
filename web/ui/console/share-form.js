// Making a share, or changing its terms.
import { resolve } from "../shared/server.js";
import { h } from "../shared/dom.js";
import { ask, labelled, showToCopy, textInput, timeInput } from "./dialogs.js";
import { call } from "./session.js";
import { exactSize, parseSize } from "./sizes.js";

/** @import { Share } from "./shares.js" */

const RIGHTS = ["read", "add", "write", "delete"];

/** @param {Share} share */
export function showLink({ url, has_password, drive }) {
  const help = `Anyone who has it${has_password ? " and the password" : ""} can open the share.`;
  const password = has_password ? "Sign in with the share's password." : "Any password will do.";
  const asDrive = drive ? [
    labelled("WebDAV address", textInput({ value: resolve(drive.url), readonly: true })),
    labelled("WebDAV user name", textInput({ value: drive.user, readonly: true }), password),
  ] : [];
  return showToCopy({ title: "The share's link", label: "Link", value: resolve(url), help }, ...asDrive);
}

/**
 * @param {string} label
 * @param {boolean} checked
 */
function checkbox(label, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { input, element: h("label", { class: "check" }, input, label) };
}

/** @param {...HTMLElement} controls */
function pair(...controls) {
  return h("div", { class: "pair" }, controls);
}

/** @param {number | null} [size] */
function sizeInput(size) {
  const input = textInput({ value: size && exactSize(size), placeholder: "Such as 50 MB" });
  function read() {
    const entered = parseSize(input.value.trim());
    if (typeof entered === "string" && entered) throw new Error(`“${entered}” is not a size.`);
    return entered === "" ? null : entered;
  }
  return { input, read };
}

/**
 * @param {string} path of the share, or of the list for a new one
 * @param {Share} [share]
 */
export async function editShare(path, share) {
  const scope = textInput({ required: true });
  const label = textInput({ value: share?.label });
  const rights = RIGHTS.map((right) => checkbox(right, (share?.can ?? ["read"]).includes(right)));
  const password = h("input", { type: "password", autocomplete: "new-password" });
  const unlocked = checkbox("Take the password away", false);
  const expiry = timeInput(share?.expires_at);
  const downloads = h("input", { type: "number", min: 1, value: share?.max_downloads });
  const [eachFile, allFiles] = [sizeInput(share?.max_bytes), sizeInput(share?.max_total_bytes)];
  const body = [
    !share && labelled("Scope", scope, "Such as areas/p1 or records/job/42. Share a folder from Files."),
    labelled("Label", label),
    h("fieldset", null, h("legend", null, "Visitors can"), rights.map(({ element }) => element)),
    labelled("Password", password, share?.has_password && "Leave it empty to keep the one that it has."),
    share?.has_password && unlocked.element,
    pair(labelled("Expires", expiry.input), labelled("Most downloads", downloads)),
    pair(labelled("Largest upload", eachFile.input), labelled("Most for all uploads", allFiles.input)),
  ];

  function save() {
    const terms = {
      label: label.value.trim() || null,
      can: RIGHTS.filter((_, index) => rights[index].input.checked),
      password: password.value || (unlocked.input.checked ? null : undefined),
      expires_at: expiry.read(),
      max_downloads: downloads.value ? downloads.valueAsNumber : null,
      max_bytes: eachFile.read(),
      max_total_bytes: allFiles.read(),
    };
    if (!share) return call("POST", path, { ...terms, scope: scope.value.trim() });
    // Sent again, a time that has passed would be refused.
    const expires_at = terms.expires_at === share.expires_at ? undefined : terms.expires_at;
    return call("PATCH", path, { ...terms, expires_at });
  }

  const title = share ? "Change the share" : "New share";
  const saved = await ask({ title, body, action: "Save" }, save);
  if (saved && !share) await showLink(saved);
  return saved && "Saved.";
}
