// The files that cleanup has given up on.
import { fill, h } from "../shared/dom.js";
import { holderLink } from "./links.js";
import { facts, listRow } from "./list.js";
import { actionButton, card, chip, failure, prose, time } from "./parts.js";
import { call, page } from "./session.js";
import { refreshStatus } from "./status.js";

/**
 * @typedef {{file: string, tenant: string, failed_at: string, reason: string}} Failure
 * @typedef {Failure & Record<"name" | "holder" | "field", string | null>} DeadLetter
 */

const PAGE_SIZE = "20";

export function deadLetters() {
  const list = h("div");
  const queued = h("p", { role: "status", tabindex: -1 });
  const outcome = h("p", { role: "status" });
  /** When each file that was retried here had failed. @type {Map<string, string>} */
  const retried = new Map();
  let listed = "";
  let asked = 0;

  /** @param {DeadLetter} letter */
  const failedAgain = ({ file, failed_at }) => retried.has(file) && retried.get(file) !== failed_at;

  /** @param {DeadLetter[]} letters */
  async function retry(letters) {
    try {
      for (const { file, failed_at } of letters) {
        await call("POST", `v1/admin/dead-letters/${file}/retry`);
        retried.set(file, failed_at);
      }
      // The button is about to go.
      queued.focus({ preventScroll: true });
    } finally {
      await refreshStatus();
    }
  }

  /** @param {DeadLetter} letter */
  function row(letter) {
    const { file, tenant, name, holder, field, failed_at, reason } = letter;
    return listRow(
      [h("bdi", null, name ?? "Unnamed file"), failedAgain(letter) && chip("Failed again", "bad")],
      [
        facts(h("bdi", null, tenant), holder && holderLink(tenant, holder), field, time(failed_at)),
        prose(reason),
        h("code", null, file),
      ],
      actionButton({ text: "Retry", label: `Retry ${name ?? file}`, outcome }, () => retry([letter])),
    );
  }

  /**
   * @param {DeadLetter[]} letters
   * @param {number} total
   */
  function render(letters, total) {
    const shown = letters.length;
    if (shown === 0) return fill(list, h("p", { class: "muted" }, "None. Cleanup has given up on no file."));
    const part = total > shown ? ` These are the first ${shown} of ${total.toLocaleString()}.` : "";
    fill(
      list,
      h("p", { class: "muted" }, `Cleanup gave up on these files. Mend the cause, then retry.${part}`),
      h("ul", { class: "rows" }, letters.map(row)),
      shown > 1 && actionButton({ text: `Retry these ${shown}`, outcome }, () => retry(letters)),
    );
  }

  /** @param {import("./status.js").Status} status */
  async function show({ dead_letters: total, files }) {
    const turn = ++asked;
    try {
      const letters = total > 0 ? (await page("v1/admin/dead-letters", { limit: PAGE_SIZE })).items : [];
      if (turn !== asked) return;
      const isWaiting = retried.size > 0 && files.discarding > 0 && !letters.some(failedAgain);
      const fingerprint = JSON.stringify([letters, total, isWaiting]);
      if (fingerprint === listed) return;
      listed = fingerprint;
      render(letters, total);
      fill(queued, isWaiting && "What you retried is back in the queue, for the next cleanup.");
    } catch (error) {
      listed = "";
      fill(list, h("p", null, failure(error)));
    }
  }

  return { element: card("Dead letters", queued, list, outcome), show };
}
