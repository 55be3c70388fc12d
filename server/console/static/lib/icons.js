const PATHS = {
  approvals: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  events: "M3 12h4l3-7 4 14 3-7h4",
  runs: "M6 4v16M4.5 7h3M4.5 17h3M11 7h9M11 12h6M11 17h8",
  tools: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 16.75H20M16.75 13.5V20",
  policies: "M12 3l7.5 3v5.5c0 4.5-3 8-7.5 9.5-4.5-1.5-7.5-5-7.5-9.5V6zM9 12l2 2 4-4",
  budgets: "M5.5 19a9 9 0 1 1 13 0M12 13l4-4",
  keys: "M11.5 15.5a4 4 0 1 1-8 0 4 4 0 0 1 8 0zM10.5 12.5L19 4M16 7l3 3",
  audit: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0zM12 7v5l3 2",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
