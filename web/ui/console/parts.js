// Small pieces that several screens use.
import { fill, h } from "../shared/dom.js";
import { dateTime } from "../shared/format.js";
import { icon } from "../shared/icons.js";

/** @import { Child } from "../shared/dom.js" */

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * `staging_purged` as "Staging purged".
 * @param {string} name
 */
export function words(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replace(/[_-]/g, " ");
}

/**
 * A message of the server's, which sets code between backticks.
 * @param {string} text
 * @param {(code: string) => string} [complete]
 */
export function prose(text, complete = (code) => code) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", null, complete(part)) : part));
}

/** @param {unknown} error */
export function failure(error) {
  return h("span", { class: "error" }, prose(explain(error)));
}

/**
 * @param {string} text
 * @param {"good" | "bad"} [tone]
 */
export function chip(text, tone) {
  return h("span", { class: tone ? `chip ${tone}` : "chip" }, text);
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 */
export function button(text, onclick) {
  return h("button", { type: "button", onclick }, text);
}

/** @param {string} iso */
export function time(iso) {
  return h("time", { datetime: iso, title: iso }, dateTime(iso));
}

export function brand() {
  const logo = h("img", { src: "ui/console/logo.svg", alt: "", width: 28, height: 28 });
  return h("div", { class: "brand" }, logo, "Attaché");
}

/**
 * @param {string} title
 * @param {...Child} beside
 */
export function heading(title, ...beside) {
  return h("div", { class: "heading" }, h("h1", { tabindex: -1 }, title), ...beside);
}

/**
 * @param {string} title
 * @param {...(Child | Child[])} content
 */
export function card(title, ...content) {
  return h("section", { class: "card" }, h("h2", null, title), ...content);
}

/**
 * Stands where there is nothing to show.
 * @param {import("../shared/icons.js").IconName} symbol
 * @param {string} title
 * @param {string} text
 * @param {Child} [action]
 */
export function blank(symbol, title, text, action) {
  return h("div", { class: "card blank" }, icon(symbol), h("h2", null, title), h("p", null, text), action);
}

/**
 * @param {string[]} columns
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const head = h("tr", null, columns.map((column) => h("th", { scope: "col" }, column)));
  const body = rows.map((cells) => h("tr", null, cells.map((cell) => h("td", null, cell))));
  return h("table", null, h("thead", null, head), h("tbody", null, body));
}

/**
 * A button that runs one request at a time and says in `outcome` how it went.
 * It is never `disabled`, which would drop the keyboard's focus.
 * @param {{text: string, label?: string, outcome: HTMLElement}} options
 * @param {() => Promise<string | void>} run
 */
export function actionButton({ text, label, outcome }, run) {
  const button = h("button", { type: "button", "aria-label": label }, text);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    fill(outcome);
    try {
      fill(outcome, (await run()) ?? null);
    } catch (error) {
      fill(outcome, failure(error));
      outcome.scrollIntoView({ block: "nearest" });
    }
    button.ariaDisabled = null;
  });
  return button;
}
