// Asking the server again and again, and noticing when it is slow.

const OVERDUE_SECONDS = 5;

/**
 * Runs `read` now, and then every few seconds while the tab is visible.
 * @param {{seconds: number, signal: AbortSignal}} options
 * @param {() => Promise<unknown>} read
 */
export async function poll({ seconds, signal }, read) {
  const readIfVisible = async () => document.hidden || read();
  const keepReading = async () => {
    if (signal.aborted) return;
    await readIfVisible();
    setTimeout(keepReading, seconds * 1000);
  };
  document.addEventListener("visibilitychange", readIfVisible, { signal });
  await read();
  setTimeout(keepReading, seconds * 1000);
}

/**
 * Reports each answer in the order of asking, and `overdue` in its place while one is late.
 * @template Reading
 * @param {{read: () => Promise<Reading>, overdue: Reading, report: (reading: Reading) => void}} options
 */
export function inOrder({ read, overdue, report }) {
  let asked = 0;
  let answered = 0;
  return async () => {
    const turn = ++asked;
    const timer = setTimeout(() => turn > answered && report(overdue), OVERDUE_SECONDS * 1000);
    const reading = await read();
    clearTimeout(timer);
    if (turn < answered) return;
    answered = turn;
    report(reading);
  };
}
