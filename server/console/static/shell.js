// The frame around the pages: navigation, the count of waiting holds, and who is signed in.
/** @import { Page, Route } from "./lib/route.js" */
import { call } from "./lib/api.js";
import { fill, fillIfChanged, h } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { keepFresh, successive } from "./lib/live.js";
import { button, empty, pageHead } from "./lib/parts.js";
import { currentRoute, href } from "./lib/route.js";
import { approvalsPage, HOLDS_CHANGED } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { budgetsPage } from "./pages/budgets.js";
import { eventsPage } from "./pages/events.js";
import { keysPage } from "./pages/keys.js";
import { policiesPage } from "./pages/policies.js";
import { runsPage } from "./pages/runs.js";
import { toolsPage } from "./pages/tools.js";

/** @type {{name: import("./lib/icons.js").IconName, title: string, show: Page, adminOnly?: boolean}[]} */
const PAGES = [
  { name: "approvals", title: "Approvals", show: approvalsPage },
  { name: "events", title: "Events", show: eventsPage },
  { name: "runs", title: "Runs", show: runsPage },
  { name: "tools", title: "Tools", show: toolsPage },
  { name: "policies", title: "Policies", show: policiesPage },
  { name: "budgets", title: "Budgets", show: budgetsPage },
  { name: "keys", title: "Keys", show: keysPage, adminOnly: true },
  { name: "audit", title: "Audit trail", show: auditPage },
];

/** Holds carry their arguments, so the badge does not count far. */
const MAX_COUNTED = 20;

/** @type {Page} */
function missingPage({ root }) {
  const back = h("a", { href: href("approvals") }, "Go to the approvals");
  fill(root, pageHead("Not found", ""), h("div", "card", empty("policies", "There is no such page for your role", back, ".")));
  return undefined;
}

/**
 * @param {HTMLElement} app
 * @param {import("api").User} user
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} leave signs out
 */
export function showShell(app, user, signal, leave) {
  const pages = PAGES.filter(({ adminOnly }) => !adminOnly || user.role === "admin");
  const [main, badge, nextSignal] = [h("main"), h("span", "badge"), successive(signal)];
  const links = pages.map(({ name, title }) => h("a", { href: href(name) }, icon(name), title, name === "approvals" && badge));
  const focusPage = () => main.querySelector("h1")?.focus({ preventScroll: true });
  const sidebar = h(
    "header",
    "sidebar",
    button("Skip to the page", "skip", focusPage),
    h("div", "brand", h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Toolgate"),
    h("nav", { "aria-label": "Pages" }, links),
    h("div", "user", h("div", "", h("bdi", { title: user.name }, user.name), h("small", "", user.role)), button("Sign out", "small", leave)),
  );
  fill(app, h("div", "shell", sidebar, main));

  let [title, waiting, shown] = ["", "", ""];
  const retitle = () => (document.title = `${waiting && `(${waiting}) `}${title} · Toolgate`);
  /** @type {((route: Route) => void) | undefined} */
  let update;

  function navigate() {
    const route = currentRoute();
    if (update && route.page === shown) {
      update(route);
      return;
    }
    const page = pages.find(({ name }) => name === route.page);
    links.forEach((link, i) => (link.ariaCurrent = pages[i] === page ? "page" : null));
    const root = h("div", "page");
    fill(main, root);
    [shown, title] = [route.page, page?.title ?? "Not found"];
    update = (page?.show ?? missingPage)({ root, route, user, signal: nextSignal() });
    retitle();
    scrollTo(0, 0);
    focusPage();
  }

  const recount = keepFresh({
    signal,
    everyMs: 5000,
    async refresh() {
      const { approvals = [], nextPageToken } = await call("ApprovalService/ListApprovals", { state: "APPROVAL_STATE_PENDING", pageSize: MAX_COUNTED }, signal);
      waiting = approvals.length ? `${approvals.length}${nextPageToken ? "+" : ""}` : "";
      fillIfChanged(badge, waiting, () => waiting && [waiting, h("span", "spoken", " waiting")]);
      retitle();
    },
  });
  addEventListener(HOLDS_CHANGED, recount, { signal });
  addEventListener("hashchange", navigate, { signal });
  navigate();
}
