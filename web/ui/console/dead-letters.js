// The files that cleanup has given up on.
import { fill, h } from "../shared/dom.js";
import { actionButton, card, explain, prose, time } from "./parts.js";
import { call, page } from "./session.js";
import { refreshStatus } from "./status.js";

/** @typedef {{file: string, tenant: string, failed_at: string, reason: string}} DeadLetter */

const PAGE_SIZE = "20";

export function deadLetters() {
  const list = h("div");
  const outcome = h("p", { role: "status", tabindex: -1 });
  let listed = "";

  /** @param {DeadLetter[]} letters */
  async function retry(letters) {
    try {
      for (const { file } of letters) await call("POST", `v1/admin/dead-letters/${file}/retry`);
    } finally {
      await refreshStatus();
    }
    // The button is about to go.
    outcome.focus({ preventScroll: true });
    return "Back in the queue. The next cleanup tries again.";
  }

  /** @param {DeadLetter} letter */
  function row(letter) {
    const { file, tenant, failed_at, reason } = letter;
    const facts = [h("bdi", null, tenant), " · ", time(failed_at), " · ", h("code", null, file)];
    return h(
      "li",
      null,
      h("div", null, h("p", null, prose(reason)), h("p", { class: "muted" }, facts)),
      actionButton({ text: "Retry", label: `Retry ${file}`, outcome }, () => retry([letter])),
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
      h("ul", { class: "findings" }, letters.map(row)),
      shown > 1 && actionButton({ text: `Retry these ${shown}`, outcome }, () => retry(letters)),
    );
  }

  /** @param {number} total */
  async function show(total) {
    try {
      const letters = total > 0 ? (await page("v1/admin/dead-letters", { limit: PAGE_SIZE })).items : [];
      const fingerprint = JSON.stringify([letters, total]);
      if (fingerprint !== listed) render(letters, total);
      listed = fingerprint;
    } catch (error) {
      listed = "";
      fill(list, h("p", { class: "error" }, explain(error)));
    }
  }

  return { element: card("Dead letters", list, outcome), show };
}
