// A form of settings, which keeps what is unsaved while the user is on another screen.
import { AttacheError } from "../shared/server.js";
import { fill, h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { acceptConsequences } from "./consequences.js";
import { button, card, explain, failure, words } from "./parts.js";
import { call } from "./session.js";
import { SettingField } from "./setting-field.js";

/** @import { Change, Setting } from "./setting-field.js" */

/** What was left unsaved, by the settings' path and then by key. @type {Map<string, Map<string, Change>>} */
const drafts = new Map();

export function unsavedChanges() {
  return [...drafts.values()].reduce((sum, draft) => sum + draft.size, 0);
}

/** Only signing out by choice warns first, so the drafts outlive a key that stops working. */
export function dropUnsavedChanges() {
  drafts.clear();
}

window.addEventListener("beforeunload", (event) => unsavedChanges() > 0 && event.preventDefault());

/**
 * @param {object} options
 * @param {string} options.path
 * @param {Setting[]} options.settings
 * @param {boolean} options.ofTenant
 * @param {string} [options.only] the key of the one setting to show
 * @param {() => Promise<unknown>} [options.onSaved]
 */
export function settingsForm({ path, settings, ofTenant, only, onSaved }) {
  const draft = drafts.get(path) ?? new Map();
  drafts.set(path, draft);
  const shown = settings.filter(({ key }) => !only || key === only);
  const fields = shown.map((setting) => new SettingField(setting, ofTenant, noteEdit));
  const outcome = h("p", { role: "status" });
  const discard = button("Discard", () => discard.ariaDisabled || discardAll());
  const save = h("button", { class: "primary" }, "Save changes");
  /** While a save is under way: the fields that were edited since. @type {Set<SettingField> | null} */
  let editedMeanwhile = null;

  const changed = () => fields.filter(({ change }) => change !== undefined);

  /** @param {SettingField} field */
  function noteEdit(field) {
    editedMeanwhile?.add(field);
    remember(field);
    describe();
  }

  /** @param {SettingField} field */
  function remember({ key, change }) {
    if (change === undefined) draft.delete(key);
    else draft.set(key, change);
  }

  function describe(isSaved = false) {
    const pending = changed().length;
    const left = pending > 0 ? count(pending, "unsaved change") : "No unsaved changes";
    if (editedMeanwhile) fill(outcome, "Saving…");
    else if (isSaved) fill(outcome, pending > 0 ? `${left}, made during the last save` : "Saved.");
    else fill(outcome, left);
    save.ariaDisabled = discard.ariaDisabled = pending > 0 && !editedMeanwhile ? null : "true";
  }

  function discardAll() {
    for (const field of fields) {
      field.discard();
      noteEdit(field);
    }
  }

  /**
   * @param {Record<string, Change | undefined>} sent
   * @param {Set<SettingField>} edited
   */
  async function send(sent, edited) {
    if (!(await acceptConsequences(path, sent))) return false;
    /** @type {{items: Setting[]}} */
    const { items } = await call("PATCH", path, sent);
    for (const field of fields) {
      // By now the draft may be that of a later visit to this form.
      const isOurs = JSON.stringify(draft.get(field.key)) === JSON.stringify(field.change);
      field.adopt(items, edited.has(field));
      if (isOurs) remember(field);
    }
    await onSaved?.();
    return true;
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaDisabled) return;
    editedMeanwhile = new Set();
    describe();
    try {
      const sent = Object.fromEntries(changed().map(({ key, change }) => [key, change]));
      const isSaved = await send(sent, editedMeanwhile).finally(() => (editedMeanwhile = null));
      describe(isSaved);
    } catch (error) {
      describe();
      const atFault = fields.find(({ key }) => error instanceof AttacheError && key === error.field);
      atFault?.refuse(explain(error));
      fill(outcome, failure(atFault ? "Nothing was saved." : error));
    }
  }

  for (const field of fields) {
    if (draft.has(field.key)) field.propose(draft.get(field.key));
    remember(field);
  }
  describe();
  const bar = h("div", { class: "save-bar" }, outcome, discard, save);
  if (only) return h("form", { class: "settings single", onsubmit }, fields[0].element, bar);
  const groups = [...new Set(fields.map(({ group }) => group))].map((name) =>
    card(words(name), fields.filter(({ group }) => group === name).map(({ element }) => element)),
  );
  return h("form", { class: "settings", onsubmit }, groups, bar);
}
