// Starts the console, and switches between the sign-in form and the pages.
import { currentUser, failedWith, listeners, onSessionChange, signOut } from "./lib/api.js";
import { fill, fillIfChanged, h, region } from "./lib/dom.js";
import { sentence } from "./lib/format.js";
import { backoff, sleep, successive } from "./lib/live.js";
import { showShell } from "./shell.js";
import { signInPage } from "./sign-in.js";

const nextSignal = successive(new AbortController().signal);

/** @param {string} [reason] why the last session ended */
function askForKey(reason) {
  nextSignal();
  listeners.away();
  signInPage(region("app"), reason, enter);
}

/** @param {import("api").User} user */
function enter(user) {
  listeners.away();
  showShell(region("app"), user, nextSignal(), async () => {
    nextSignal();
    await signOut();
    sessionStorage.clear();
    askForKey();
  });
}

/** @param {string} [reason] why there may be no session */
async function resume(reason) {
  const signal = nextSignal();
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      const user = await currentUser();
      signal.throwIfAborted();
      if (user) enter(user);
      else askForKey(reason);
    } catch (error) {
      if (failedWith(error, "unavailable")) fill(region("app"));
      await sleep(backoff(failures), signal);
    }
  }
}

listeners.signedOut = askForKey;
listeners.away = (reason) => {
  fillIfChanged(region("connection"), reason, () => reason && h("p", "", sentence(reason), " What you see may be out of date. Trying again…"));
};
onSessionChange((reason) => void resume(reason));
void resume();
