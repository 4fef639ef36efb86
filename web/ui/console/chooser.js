// Finding one tenant, area or record type among any number.
import { fill, h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { labelled, openDialog, textInput } from "./dialogs.js";
import { faultOf } from "./names.js";
import { button, chip, failure } from "./parts.js";
import { findTenant, gather } from "./session.js";

const MAX_LISTED = 50;

/**
 * @typedef {{name: string, erasing?: object | null}} Option
 * @typedef {(text: string) => Promise<Option[]>} Search gives the one with exactly that name first
 * @typedef {object} Choice
 * @property {string} noun
 * @property {string | undefined} current
 * @property {() => Search} startSearch is called each time that the dialog opens
 * @property {(name: string) => void} onChoose
 */

/** @type {Search} */
export async function searchTenants(text) {
  const [exact, found] = await Promise.all([
    faultOf(text) ? null : findTenant(text),
    gather("v1/tenants", { q: text }, MAX_LISTED + 1),
  ]);
  return exact ? [exact, ...found.filter(({ name }) => name !== text)] : found;
}

/**
 * @param {Promise<Option[]> | Option[]} all
 * @returns {Search}
 */
export function searchAmong(all) {
  return async (text) => {
    const found = (await all).filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()));
    return found.sort((one, other) => Number(other.name === text) - Number(one.name === text));
  };
}

/**
 * A button that shows the current name, and opens a dialog to pick or type another.
 * @param {Choice} choice
 */
export function switcher(choice) {
  return h(
    "button",
    { class: "switcher", type: "button", "aria-haspopup": "dialog", onclick: () => openChooser(choice) },
    h("span", { class: "muted" }, choice.noun),
    " ",
    h("bdi", null, choice.current ?? "None"),
    icon("right"),
  );
}

/** @param {Choice} choice */
function openChooser({ noun, current, startSearch, onChoose }) {
  const search = startSearch();
  const input = textInput({ oninput: () => (listing = list()) });
  const choices = h("div", { class: "choices" });
  const note = h("p", { class: "muted", role: "status" }, "Loading…");
  const form = h("form", { onsubmit }, labelled("Find one, or name a new one", input));
  const cancel = button("Cancel", () => dialog.close());
  const dialog = openDialog(`Switch ${noun.toLowerCase()}`, form, choices, note, cancel);
  let listing = list();

  /** @param {string} name */
  function choose(name) {
    dialog.close();
    onChoose(name);
  }

  /** @param {Option} option */
  function optionButton({ name, erasing }) {
    const props = { type: "button", "aria-current": name === current && "true", onclick: () => choose(name) };
    const mark = erasing ? chip("Being erased", "bad") : name === current && icon("check");
    return h("button", props, h("bdi", null, name), mark);
  }

  /** Gives what it found, unless the user has typed on or it failed. */
  async function list() {
    const text = input.value.trim();
    try {
      const found = await search(text);
      if (text !== input.value.trim()) return null;
      const isNew = found[0]?.name !== text && !faultOf(text);
      const begin = isNew && button(`Begin a new ${noun.toLowerCase()} “${text}”`, () => choose(text));
      fill(choices, found.slice(0, MAX_LISTED).map(optionButton), begin);
      if (found.length > MAX_LISTED) fill(note, `These are the first ${MAX_LISTED}. Type to find others.`);
      else fill(note, found.length === 0 && ((text && faultOf(text)) || "None found."));
      return found;
    } catch (error) {
      fill(choices);
      fill(note, failure(error));
      return null;
    }
  }

  /**
   * Enter opens only what exists, so that a slip of the finger begins nothing.
   * @param {SubmitEvent} event
   */
  async function onsubmit(event) {
    event.preventDefault();
    const found = await listing;
    if (!found || !dialog.open) return;
    if (found.length === 1 || found[0]?.name === input.value.trim()) choose(found[0].name);
    else choices.querySelector("button")?.focus();
  }
}
