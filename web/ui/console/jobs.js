// The background jobs: each one's last report, and a way to run it now.
import { fill, h } from "../shared/dom.js";
import { actionButton, card, time, words } from "./parts.js";
import { call } from "./session.js";
import { refreshStatus } from "./status.js";

/** By the name that a job has in the status and in its route. */
export const JOBS = {
  cleanup: { title: "Cleanup", about: "Retires deleted files, and removes those whose time is over." },
  "purge-bin": { title: "Bin purge", about: "Takes out what has been in a bin for long enough." },
  reconcile: { title: "Reconciliation", about: "Compares the store with the database, and mends it." },
};

const WORRYING = ["unknown", "missing", "unsafe", "failed", "retrying", "dead_letters", "paused"];

/** @param {[string, number | boolean]} figure */
function reportLine([name, value]) {
  const tone = !value ? "muted" : WORRYING.includes(name) ? "error" : null;
  const text = typeof value === "boolean" ? (value ? "Yes" : "No") : value.toLocaleString();
  return h("div", { class: tone }, h("dt", null, words(name)), h("dd", null, text));
}

/**
 * @param {string} name
 * @param {{title: string, about: string}} job
 */
export function jobCard(name, { title, about }) {
  const report = h("div", { class: "report" });
  const outcome = h("p", { role: "status" });
  const run = actionButton({ text: "Run now", label: `Run now: ${title}`, outcome }, async () => {
    fill(outcome, "Running…");
    await call("POST", `v1/admin/${name}`, undefined, { endless: true });
    await refreshStatus();
    return "Finished.";
  });
  const actions = h("div", { class: "actions" }, run, outcome);
  return {
    name,
    element: card(title, h("p", { class: "muted" }, about), report, actions),
    /** @param {import("./status.js").LastRun | undefined} last */
    show(last) {
      if (!last) return fill(report, h("p", null, "It has not run yet."));
      const figures = h("dl", null, Object.entries(last.report).map(reportLine));
      fill(report, h("p", null, "Last run ", time(last.finished_at)), figures);
    },
  };
}
