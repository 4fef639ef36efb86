const SVG = "http://www.w3.org/2000/svg";
const SHEET = "M6 3h8l5 5v13H6zM14 3v5h5";
const FOLDER = "M3 5h6l2 3h10v11H3z";

/** Strokes on a grid of 24 by 24. */
const PATHS = {
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  archive: `${SHEET}M10 7h.1M10 10h.1M10 13h.1M9 16h2v2H9z`,
  audio: `${SHEET}M9.5 14v2M12.5 12v6M15.5 14v2`,
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  check: "M5 13l4 4L19 7",
  close: "M6 6l12 12M18 6L6 18",
  down: "M12 5v14M7 14l5 5 5-5",
  download: "M12 4v11M8 11l4 4 4-4M4 16v4h16v-4",
  file: SHEET,
  folder: FOLDER,
  "folder-up": "M7 19H3V5h6l2 3h10v11h-4M12 22v-9M8.5 16L12 12.5l3.5 3.5",
  grid: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  health: "M3 12h4l3-7 4 14 3-7h4",
  history: "M4 12a8 8 0 1 0 2.4-5.7L4 9M4 4v5h5M12 8v4l3 2",
  hold: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3M12 15v1",
  image: "M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4M15.5 9h.1",
  left: "M14 6l-6 6 6 6",
  link: "M9 15l6-6M11 6l1-1a4.9 4.9 0 0 1 7 7l-1 1M13 18l-1 1a4.9 4.9 0 0 1-7-7l1-1",
  list: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  move: `${FOLDER}M8 13.5h8M13.5 11l2.5 2.5-2.5 2.5`,
  "new-folder": `${FOLDER}M12 11v5M9.5 13.5h5`,
  records: "M4 5h16v14H4zM4 10h16M10 10v9",
  rename: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  restore: "M8 5L4 9l4 4M4 9h11a5 5 0 0 1 0 10h-5",
  retry: "M19 12a7 7 0 1 1-2.5-5.4L19 9M19 4v5h-5",
  right: "M10 6l6 6-6 6",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  settings: "M4 7h16M4 17h16M9 4v6M15 14v6",
  share: "M12 14V3M8 7l4-4 4 4M8 10H5v11h14V10h-3",
  tenants: "M4 20V5h10v15M14 10h6v10M2 20h20M8 9h2M8 13h2M17 14h.1",
  text: `${SHEET}M9 13h7M9 17h5`,
  up: "M12 19V5M7 10l5-5 5 5",
  upload: "M12 15V4M8 8l4-4 4 4M4 16v4h16v-4",
  video: "M4 5h16v14H4zM10 9l5 3-5 3z",
  webhook: "M21 3L3 10l7 4 4 7zM21 3L10 14",
};

/** @typedef {keyof typeof PATHS} IconName */

/**
 * A decorative icon in the text's colour.
 * @param {IconName} name
 */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  const attributes = {
    class: `icon icon-${name}`,
    viewBox: "0 0 24 24",
    width: "18",
    height: "18",
    fill: "none",
    stroke: "currentColor",
    "stroke-width": "1.7",
    "stroke-linecap": "round",
    "stroke-linejoin": "round",
    "aria-hidden": "true",
  };
  for (const [attribute, value] of Object.entries(attributes)) svg.setAttribute(attribute, value);
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
