// The life of a file as a diagram, with the number of files in each state.
import { fill, h } from "../shared/dom.js";
import { table } from "./parts.js";

/** Each state's step along the diagram, and its lane. @type {Record<string, [number, number]>} */
const PLACES = {
  preparing: [0, 0],
  ready: [1, 0],
  attached: [2, 0],
  detached: [3, 0],
  abandoned: [1, 1],
  discarding: [3, 1],
  retired: [4, 0],
  discarded: [4, 1],
  failed: [3, 2],
};

const TRANSITIONS = [
  ["preparing", "ready", "It is durable and checked"],
  ["preparing", "abandoned", "It was refused, or its writer died"],
  ["ready", "attached", "Its holder saves it"],
  ["ready", "abandoned", "A save has used up the upload, or no save came"],
  ["attached", "detached", "Its holder lets it go"],
  ["detached", "discarding", "Cleanup sweeps it"],
  ["abandoned", "discarding", "The grace period is over"],
  ["discarding", "retired", "It is moved under deleted/"],
  ["discarding", "discarded", "Its bytes are removed"],
  ["discarding", "attached", "Something still refers to it"],
  ["discarding", "failed", "Too many attempts failed"],
  ["failed", "discarding", "It is retried"],
  ["retired", "discarding", "Its retention is over, or it is erased"],
];

const BOX = { width: 104, height: 52 };
const MARGIN = 2;

/** @typedef {(place: [number, number]) => [number, number]} Layout gives a box's top left corner */

/** The style sheet shows the one that fits. @type {Record<string, Layout>} */
const LAYOUTS = {
  wide: ([step, lane]) => [MARGIN + step * 180, MARGIN + lane * 90],
  tall: ([step, lane]) => [MARGIN + lane * 132, MARGIN + step * 88],
};

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {Layout} layout
 * @param {string[]} transition
 */
function arrow(layout, [from, to, when]) {
  const [[x, y], [toX, toY]] = [layout(PLACES[from]), layout(PLACES[to])];
  const [dx, dy] = [toX - x, toY - y];
  const length = Math.hypot(dx, dy);
  const inBox = length * Math.min((BOX.width / 2 + 5) / Math.abs(dx), (BOX.height / 2 + 5) / Math.abs(dy));
  const twoWay = TRANSITIONS.some(([start, end]) => start === to && end === from);
  const angle = (Math.atan2(dy, dx) * 180) / Math.PI;
  const transform = `translate(${x + BOX.width / 2} ${y + BOX.height / 2}) rotate(${angle})`;
  const d = `M${inBox} ${twoWay ? 5 : 0}H${length - inBox}m-6 -4l6 4l-6 4`;
  return svg("path", { class: "arrow", transform, d }, svg("title", {}, when));
}

/**
 * @param {Layout} layout
 * @param {string} state
 * @param {number} files
 */
function box(layout, state, files) {
  const transform = `translate(${layout(PLACES[state]).join(" ")})`;
  return svg(
    "g",
    { class: files > 0 ? "state occupied" : "state", "data-state": state, transform },
    svg("rect", { ...BOX, rx: 9 }),
    svg("text", { class: "number", x: BOX.width / 2, y: 24 }, files.toLocaleString()),
    svg("text", { x: BOX.width / 2, y: 41 }, state),
  );
}

/**
 * @param {string} shape
 * @param {Record<string, number>} files
 */
function diagram(shape, files) {
  const layout = LAYOUTS[shape];
  const states = Object.keys(PLACES);
  const [right, bottom] = layout([4, 2]);
  const attributes = {
    class: shape,
    viewBox: `0 0 ${right + BOX.width + MARGIN} ${bottom + BOX.height + MARGIN}`,
    role: "img",
    "aria-label": `Files by state: ${states.map((state) => `${files[state]} ${state}`).join(", ")}`,
  };
  const arrows = TRANSITIONS.map((transition) => arrow(layout, transition));
  return svg("svg", attributes, ...arrows, ...states.map((state) => box(layout, state, files[state])));
}

export function lifecycle() {
  const figure = h("div", { class: "lifecycle" });
  const summary = h("summary", null, "When a file moves on");
  const legend = h("details", { class: "legend" }, summary, table(["From", "To", "When"], TRANSITIONS));
  const note =
    "Abandoned is no failure. A saved upload ends there, since the saved file has an id of its own.";
  return {
    nodes: [figure, h("p", { class: "muted" }, note), legend],
    /** @param {Record<string, number>} files */
    show: (files) => fill(figure, Object.keys(LAYOUTS).map((shape) => diagram(shape, files))),
  };
}
