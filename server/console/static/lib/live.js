// Keeps what a page shows up to date. A stream only says that something changed, and the
// page then asks again, so that a reconnection leaves no gap and a flood fills no memory.

/** The least time between two refreshes. */
const REST_MS = 400;
/** More messages than this in a second cost more than polling does. */
const FLOOD = 500;
const FLOOD_PAUSE_MS = 10_000;

/**
 * Waits for a time, or until a signal.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", end);
  });
}

/** @param {number} failures */
export const backoff = (failures) => Math.min(250 * 2 ** failures, 10_000) * (0.75 + Math.random() / 2);

/**
 * Returns a source of signals, each of which ends when the next is made or the parent ends.
 * @param {AbortSignal} parent
 */
export function successive(parent) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([parent, current.signal]);
  };
}

// A browser has six HTTP/1.1 connections to a server for all its tabs. So only the
// tab that was last in use streams, and the others poll.
const tabs = new BroadcastChannel("toolgate-streams");
let turn = new AbortController();
turn.abort(); // A tab that opens in the background has no turn yet.
tabs.addEventListener("message", () => {
  turn.abort();
});

function takeTurn() {
  if (turn.signal.aborted) turn = new AbortController();
  tabs.postMessage("mine");
}
addEventListener("focus", takeTurn);

/** @typedef {(signal: AbortSignal) => AsyncIterable<unknown>} Watch */

/**
 * @param {Watch} watch
 * @param {() => void} changed
 * @param {AbortSignal} signal
 */
async function follow(watch, changed, signal) {
  if (!document.hidden) takeTurn();
  for (let failures = 0; !signal.aborted; ) {
    const opened = Date.now();
    let [second, messages] = [0, 0];
    try {
      turn.signal.throwIfAborted();
      const changes = watch(AbortSignal.any([signal, turn.signal]))[Symbol.asyncIterator]();
      while (messages <= FLOOD && !(await changes.next()).done) {
        changed();
        const now = Math.floor(Date.now() / 1000);
        [second, messages] = [now, now === second ? messages + 1 : 1];
      }
      await changes.return?.();
    } catch {
      if (!turn.signal.aborted) changed(); // The refresh finds out what is wrong, and says so.
    }
    failures = turn.signal.aborted || Date.now() - opened > 10_000 ? 1 : failures + 1;
    await sleep(messages > FLOOD ? FLOOD_PAUSE_MS : backoff(failures), signal);
  }
}

/**
 * Refreshes now, at intervals while the tab is in view, and on news from a stream, until the signal.
 * @param {object} options
 * @param {AbortSignal} options.signal
 * @param {() => Promise<void>} options.refresh
 * @param {(error?: unknown) => void} [options.report] hears of each failure, and with no error of each success
 * @param {number} [options.everyMs]
 * @param {Watch} [options.watch]
 * @returns {() => void} asks for a refresh soon
 */
export function keepFresh({ signal, refresh, report, everyMs = 3000, watch }) {
  let idle = new AbortController();
  const wake = () => {
    idle.abort();
  };
  const run = async () => {
    for (let failures = 0; !signal.aborted; ) {
      idle = new AbortController();
      failures = await refresh().then(
        () => (report?.(), 0),
        (/** @type {unknown} */ error) => (signal.aborted || report?.(error), failures + 1),
      );
      await sleep(failures ? backoff(failures) : REST_MS, signal);
      if (!failures) await sleep(document.hidden ? 10 * everyMs : everyMs, AbortSignal.any([signal, idle.signal]));
    }
  };
  document.addEventListener("visibilitychange", wake, { signal });
  void run();
  if (watch) void follow(watch, wake, signal);
  return wake;
}
