// What needs review, and what makes each go away.
import { h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { listRow } from "./list.js";
import { prose, time } from "./parts.js";

/**
 * @param {import("./status.js").Status} status
 * @param {string | undefined} storeFault
 */
export function alarmList({ alarms, dead_letters, command_options }, storeFault) {
  /** @param {string} text */
  const runnable = (text) =>
    prose(text, (code) => (/^attache /.test(code) ? `${code} ${command_options}` : code));
  const rows = alarms.map(({ source, detail, raised_at, clears }) => {
    const hasCommand = `${detail}${clears}`.includes("`attache ");
    const needsUrl = hasCommand && command_options.includes("$ATTACHE_DATABASE");
    return listRow(runnable(detail), [
      needsUrl && prose("Run it with the server's variables, and the database's URL in `ATTACHE_DATABASE`."),
      runnable(clears),
      ["From ", source, " · since ", time(raised_at)],
    ]);
  });
  if (dead_letters > 0) {
    const clears = "It clears when each dead letter is retried, and returns if one fails again.";
    rows.push(listRow(`Cleanup gave up on ${count(dead_letters, "file")}.`, [clears]));
  }
  if (storeFault && !alarms.some(({ source }) => source.startsWith("store"))) {
    const clears = "Uploads and downloads may fail. It clears within seconds once the store works again.";
    rows.unshift(listRow(prose(storeFault), [clears]));
  }
  if (rows.length === 0) return h("p", { class: "muted" }, "None. No job has found anything to review.");
  return h("ul", { class: "rows" }, rows);
}
