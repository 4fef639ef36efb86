// How the deployment is doing, kept up to date.
import { fill, h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { alarmList } from "./alarms.js";
import { deadLetters } from "./dead-letters.js";
import { JOBS, jobCard } from "./jobs.js";
import { lifecycle } from "./lifecycle.js";
import { card, chip, heading, prose } from "./parts.js";
import { watchStatus, watchStore } from "./status.js";

/** @import { Status } from "./status.js" */

/** @param {Status["previews"]} previews */
function converterList({ confined, converters }) {
  const lines = converters.map(({ program, found, needed_for: kinds, package: source }) => {
    const state = found ? "was found" : `is missing. Install the package \`${source}\``;
    return h("p", null, prose(`For ${kinds}, \`${program}\` ${state}.`));
  });
  const warning = "This kernel cannot keep decoders from the store and the network.";
  return [...lines, !confined && h("p", null, warning)];
}

/**
 * @param {Status} status
 * @param {string | undefined} storeFault undefined until the store has been tried
 */
function verdict({ needs_review }, storeFault) {
  if (needs_review || storeFault) return chip("Needs review", "bad");
  return storeFault === undefined ? chip("Checking the store…") : chip("All is well", "good");
}

/** @param {AbortSignal} signal */
export async function healthScreen(signal) {
  const summary = h("div", { class: "actions" });
  const problem = h("p", { class: "error", role: "alert" });
  const alarms = h("div");
  const converters = h("div");
  const states = lifecycle();
  const letters = deadLetters();
  const jobs = Object.entries(JOBS).map(([name, job]) => jobCard(name, job));
  /** @type {Status | string} */
  let reading = "The server did not give its status.";
  /** @type {string | undefined} */
  let storeFault;
  let shown = "";

  function draw() {
    // Drawing the same again would drop the user's text selection.
    const fingerprint = JSON.stringify(typeof reading === "string" ? reading : [reading, storeFault]);
    if (fingerprint === shown) return;
    shown = fingerprint;
    if (typeof reading === "string") {
      fill(problem, `These figures are not current. ${reading}`);
      return fill(summary, chip("No answer", "bad"));
    }
    fill(problem);
    const servers = h("span", { class: "muted" }, count(reading.replicas, "server"));
    fill(summary, servers, verdict(reading, storeFault));
    fill(alarms, alarmList(reading, storeFault));
    fill(converters, converterList(reading.previews));
    states.show(reading.files);
    for (const job of jobs) job.show(reading.jobs[job.name]);
  }

  watchStore({ seconds: 3, signal }, (fault) => {
    storeFault = fault;
    draw();
  });
  await watchStatus({ seconds: 3, signal }, (latest) => {
    reading = latest;
    if (typeof latest !== "string") letters.show(latest);
    draw();
  });
  if (typeof reading === "string") throw new Error(reading);

  return [
    heading("Health", summary),
    problem,
    h("div", { class: "columns even" }, card("Alarms", alarms), letters.element),
    card("Files by state", states.nodes),
    h("div", { class: "jobs" }, jobs.map(({ element }) => element)),
    card("Previews", converters),
  ];
}
