// The address of a page, kept after the #: it survives sign-in and never reaches a server's log.

/** @typedef {{page: string, id: string, query: URLSearchParams}} Route */
/** @typedef {{root: HTMLElement, route: Route, user: import("api").User, signal: AbortSignal}} View */
/**
 * A page fills its root. If it returns a function, that gets each later route within the page.
 * @typedef {(view: View) => ((route: Route) => void) | undefined} Page
 */

/** @returns {Route} */
export function currentRoute() {
  const [, page = "", id = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this takes a link that was cut short.
  const decoded = new URLSearchParams(`id=${id.replace(/[+&]/g, encodeURIComponent)}`).get("id") ?? "";
  return { page: page || "approvals", id: decoded, query: new URLSearchParams(query) };
}

/**
 * @param {string} page
 * @param {string} [id]
 * @param {Record<string, string | undefined>} [query] empty values are left out
 */
export function href(page, id, query = {}) {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${page}${id ? `/${encodeURIComponent(id)}` : ""}${search.size ? `?${search.toString()}` : ""}`;
}
