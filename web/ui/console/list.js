// A list that comes a page at a time.
import { fill, h } from "../shared/dom.js";
import { actionButton } from "./parts.js";

/** @import { Child } from "../shared/dom.js" */

export const PAGE_SIZE = "25";

/**
 * @template Item
 * @param {object} options
 * @param {(cursor?: string) => Promise<{items: Item[], next: string | null}>} options.read
 * @param {(item: Item) => HTMLElement} options.row
 * @param {string} options.empty
 */
export function pagedList({ read, row, empty }) {
  const rows = h("ul", { class: "rows" });
  const nothing = h("p", { class: "muted", hidden: true }, empty);
  const outcome = h("p", { role: "status", tabindex: -1 });
  const problem = h("p", { role: "status" });
  const more = actionButton({ text: "Show more", outcome: problem }, () => load(cursor));
  const element = h("div", { class: "list" }, outcome, rows, nothing, more, problem);
  more.hidden = true;
  /** @type {string | undefined} */
  let cursor;
  let asked = 0;

  /**
   * @param {string} [after] without it, the list starts again
   * @param {number} [wanted] A page of a search can be empty although another follows.
   */
  async function load(after, wanted = 1) {
    const turn = ++asked;
    const items = [];
    let next = after;
    do {
      const page = await read(next);
      if (turn !== asked) return;
      items.push(...page.items);
      next = page.next ?? undefined;
    } while (next && items.length < wanted);
    const hadFocus = element.contains(document.activeElement);
    const added = items.map(row);
    if (after) rows.append(...added);
    else fill(rows, added);
    cursor = next;
    more.hidden = !next;
    nothing.hidden = rows.childElementCount > 0;
    if (hadFocus) ((after && added[0]) || outcome).focus();
  }

  /**
   * Reads as many again as are shown, after a change.
   * @param {string} [message]
   */
  async function refresh(message) {
    await load(undefined, rows.childElementCount);
    return message;
  }

  return {
    element,
    load: () => load(),
    refresh,
    /**
     * A button that changes the list. What `run` gives is said above it; nothing means that nothing changed.
     * @param {string} text
     * @param {string} subject tells a screen reader which row's button this is
     * @param {() => Promise<string | false>} run
     */
    action: (text, subject, run) =>
      actionButton({ text, label: subject ? `${text}: ${subject}` : undefined, outcome }, async () => {
        const message = await run();
        if (message) return refresh(message);
      }),
  };
}

/**
 * @param {Child | Child[]} title
 * @param {(Child | Child[])[]} lines
 * @param {...Child} beside
 */
export function listRow(title, lines, ...beside) {
  const details = lines.filter(Boolean).map((line) => h("p", { class: "muted" }, line));
  const about = h("div", null, h("p", { class: "title" }, title), details);
  return h("li", { tabindex: -1 }, about, beside.length > 0 && h("div", { class: "actions" }, beside));
}

/**
 * The facts that there are, with dots between.
 * @param {...(Child | Child[])} all
 */
export function facts(...all) {
  return all.filter(Boolean).flatMap((fact, index) => [index > 0 && " · ", fact].flat());
}
