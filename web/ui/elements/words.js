// The elements' language.

import { formatsOf } from "../shared/format.js";
import { AttacheError } from "../shared/server.js";
import { ENGLISH } from "./strings.js";

/** @typedef {string | Partial<Record<Intl.LDMLPluralRule, string>>} Phrase */
/** @typedef {keyof typeof ENGLISH} Key */

/** Fires `change` after `translate`. */
export const language = new EventTarget();
let spoken = speak({});

/**
 * @param {Record<string, Phrase | undefined>} phrases
 * @param {string} [locale]
 */
function speak(phrases, locale) {
  const units = String(phrases.sizeUnits ?? ENGLISH.sizeUnits).split(" ");
  return { phrases, plurals: new Intl.PluralRules(locale ?? "en"), ...formatsOf(locale, units) };
}

/**
 * Gives every element on the page another language. What is left out stays English.
 * @param {Record<string, Phrase>} phrases
 * @param {string} [locale] for plurals, numbers and dates
 */
export function translate(phrases, locale) {
  const unknown = Object.keys(phrases).filter((key) => !(key in ENGLISH || key.startsWith("error.")));
  if (unknown.length > 0) console.warn(`Attaché has no strings called ${unknown.join(", ")}.`);
  spoken = speak(phrases, locale);
  language.dispatchEvent(new Event("change"));
}

/**
 * @param {Key} key
 * @param {Record<string, string | number>} [values]
 */
export function t(key, values = {}) {
  /** @type {Phrase} */
  const phrase = spoken.phrases[key] ?? ENGLISH[key];
  const form = typeof phrase === "string" ? phrase : phrase[spoken.plurals.select(Number(values.count))];
  return String(form ?? Object(phrase).other).replace(/\{(\w+)\}/g, (mark, name) => {
    const value = values[name] ?? mark;
    return typeof value === "number" ? spoken.number(value) : value;
  });
}

/** @param {number} size */
export const bytes = (size) => spoken.bytes(size);
/** @param {string} iso */
export const dateTime = (iso) => spoken.dateTime(iso);

/**
 * A failure in a user's words. The server's own are for developers, and stand in for a code that has none.
 * @param {unknown} error
 */
export function reason(error) {
  if (error instanceof AttacheError) {
    const keys = [`error.${error.code}`, (error.status >= 500 || !error.code) && "error.server"];
    const key = keys.find((key) => key && (key in ENGLISH || key in spoken.phrases));
    if (key) return t(/** @type {Key} */ (key));
  }
  return (error instanceof Error ? error.message : String(error)).replace(/`([^`]+)`/g, "“$1”");
}
