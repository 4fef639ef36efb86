// Others' changes, from the event feed.

/** @typedef {import("../../client/index.js").EventData} EventData */
/** @typedef {(events: EventData[] | null) => unknown} Notice Null: anything may have changed. */
/** @typedef {{tenant: import("../../client/index.js").Tenant, holder: string, notice: Notice}} Watcher */

/** It asks again and again, since long polls would soon hold all six of a browser's connections. */
const PAUSE_MS = 2000;
/** With more feeds than this, each pauses longer. */
const FEEDS_AT_FULL_RATE = 4;

/** Elements with the same rights share one feed. @type {Map<string, Set<Watcher>>} */
const feeds = new Map();

/**
 * @param {import("./session.js").Session} session
 * @param {string} holder such as `areas/p1`
 * @param {Notice} notice
 * @param {AbortSignal} until
 */
export function watchChanges({ tenant, tenantName, identity }, holder, notice, until) {
  if (until.aborted) return;
  const key = JSON.stringify([tenantName, identity]);
  const watchers = feeds.get(key) ?? new Set();
  const watcher = { tenant, holder, notice };
  watchers.add(watcher);
  until.addEventListener("abort", () => watchers.delete(watcher));
  if (!feeds.has(key)) follow(key, watchers);
}

/**
 * @param {string} key
 * @param {Set<Watcher>} watchers
 */
async function follow(key, watchers) {
  feeds.set(key, watchers);
  /** @type {string | null} */
  let after = null;
  for (;;) {
    const pause = PAUSE_MS * Math.max(1, feeds.size / FEEDS_AT_FULL_RATE);
    await new Promise((resume) => setTimeout(resume, pause));
    if (watchers.size === 0) break;
    if (!document.hidden) after = await tell(watchers, after).catch(() => null);
  }
  feeds.delete(key);
}

/**
 * Without a cursor, as at first, after a failure or when far behind, it starts at the present.
 * @param {Set<Watcher>} watchers
 * @param {string | null} after
 */
async function tell(watchers, after) {
  const [{ tenant }] = watchers;
  const { value: page } = await tenant.events({ after: after ?? "now" }).pages().next();
  if (!page || page.more) return null;
  const noticing = [...watchers].map(({ holder, notice }) => {
    const events = page.items.filter((event) => event.holder === holder);
    return after ? events.length > 0 && notice(events) : notice(null);
  });
  await Promise.all(noticing);
  return page.next;
}
