// How the deployment is doing, kept up to date.
import { fill, h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { deadLetters } from "./dead-letters.js";
import { JOBS, jobCard } from "./jobs.js";
import { lifecycle } from "./lifecycle.js";
import { card, heading, prose, time } from "./parts.js";
import { watchStatus } from "./status.js";

/** @import { Status } from "./status.js" */

/** @param {Status["alarms"]} alarms */
function alarmList(alarms) {
  if (alarms.length === 0) return h("p", { class: "muted" }, "None. No job has found anything to review.");
  const items = alarms.map(({ source, detail, raised_at }) => {
    const origin = h("p", { class: "muted" }, "From ", source, " · since ", time(raised_at));
    return h("li", null, h("div", null, h("p", null, prose(detail)), origin));
  });
  return h("ul", { class: "findings" }, items);
}

/** @param {Status["previews"]} previews */
function converterList({ confined, converters }) {
  const lines = converters.map(({ program, found, needed_for: kinds, package: source }) => {
    const state = found ? "was found" : `is missing. Install the package \`${source}\``;
    return h("p", null, prose(`For ${kinds}, \`${program}\` ${state}.`));
  });
  const warning = "This kernel cannot keep decoders from the store and the network.";
  return [...lines, !confined && h("p", null, warning)];
}

/** @param {Status} status */
function verdict({ needs_review, replicas }) {
  const [tone, text] = needs_review ? ["bad", "Needs review"] : ["good", "All is well"];
  const servers = h("span", { class: "muted" }, count(replicas, "server"));
  return [servers, h("span", { class: `chip ${tone}` }, text)];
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
  let shown = "";

  await watchStatus({ seconds: 3, signal }, (status, failure) => {
    const warning = failure ? `These figures are not current. ${failure}` : "";
    if (problem.textContent !== warning) fill(problem, warning);
    summary.hidden = failure !== null;
    if (!status || failure) return;
    letters.show(status.dead_letters);
    // Drawing the same again would drop the user's text selection.
    if (JSON.stringify(status) === shown) return;
    shown = JSON.stringify(status);
    fill(summary, verdict(status));
    fill(alarms, alarmList(status.alarms));
    fill(converters, converterList(status.previews));
    states.show(status.files);
    for (const job of jobs) job.show(status.jobs[job.name]);
  });
  if (!shown) throw new Error("The server did not give its status.");

  return [
    heading("Health", summary),
    problem,
    card("Files by state", states.nodes),
    h("div", { class: "columns" }, letters.element, card("Alarms", alarms)),
    h("div", { class: "jobs" }, jobs.map(({ element }) => element)),
    card("Previews", converters),
  ];
}
