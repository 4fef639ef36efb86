import { h } from "../../shared/dom.js";

const ROW_HEIGHT = 52;
const TILE = { width: 150, height: 184 };
const SPARE_ROWS = 4;

/**
 * A list or a grid that has nodes only for what is in sight. It is one tab stop, and arrows move within it.
 * @template {{id: string}} Item
 */
export class VirtualList {
  #canvas = h("div", { class: "canvas", role: "list" });
  element = h("div", { class: "scroller" }, this.#canvas);
  /** @type {Item[]} */
  #items = [];
  #isComplete = true;
  #isGrid = false;
  /** @type {Map<string, HTMLElement>} */
  #nodes = new Map();
  /** The item that the keyboard is on. It keeps its node when out of sight. */
  #active = 0;
  #source;

  /**
   * @param {object} source
   * @param {(item: Item) => string} source.key A node is kept as long as this stays the same.
   * @param {(item: Item) => HTMLElement} source.render
   * @param {(node: HTMLElement, item: Item) => void} source.update
   * @param {(index: number) => void} source.onReach Told of the last index in sight.
   */
  constructor(source) {
    this.#source = source;
    this.element.addEventListener("scroll", () => this.paint(), { passive: true });
    this.element.addEventListener("keydown", (event) => this.#navigate(event));
    this.element.addEventListener("focusin", (event) => {
      this.#active = this.indexAt(event) ?? this.#active;
      this.paint();
    });
    new ResizeObserver(() => requestAnimationFrame(() => this.paint())).observe(this.element);
  }

  /**
   * @param {Item[]} items
   * @param {boolean} isComplete
   */
  show(items, isComplete) {
    const hadFocus = this.element.matches(":focus-within");
    // The keyboard stays on its item, wherever a new name or new neighbours put it.
    const followed = hadFocus ? this.#items[this.#active]?.id : undefined;
    const index = followed ? items.findIndex(({ id }) => id === followed) : -1;
    const shift = this.#shiftOfTop(items);
    this.#items = items;
    this.#isComplete = isComplete;
    this.#active = Math.max(0, Math.min(index < 0 ? this.#active : index, items.length - 1));
    this.paint(shift);
    if (!hadFocus || this.element.matches(":focus-within")) return;
    if (index >= 0) this.reveal(index);
    this.focus();
  }

  /** @param {boolean} isGrid */
  set isGrid(isGrid) {
    this.#isGrid = isGrid;
    this.element.classList.toggle("grid", isGrid);
    this.paint();
  }

  rewind() {
    this.#active = 0;
    this.element.scrollTop = 0;
  }

  /** @param {Event} event */
  indexAt({ target }) {
    const position = /** @type {Element} */ (target).closest(".item")?.getAttribute("aria-posinset");
    return position ? Number(position) - 1 : null;
  }

  focus(control = "button") {
    const node = this.#canvas.querySelector(`[aria-posinset="${this.#active + 1}"]`);
    const target = node?.querySelector(control) ?? node?.querySelector("button, input");
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  }

  /** @param {number} index */
  reveal(index) {
    const { columns, height } = this.#geometry();
    this.#active = Math.max(0, Math.min(index, this.#items.length - 1));
    const top = Math.floor(this.#active / columns) * height;
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + height - clientHeight));
    this.paint();
  }

  /** @param {number} [shift] pixels to scroll by */
  paint(shift = 0) {
    const { columns, height, rowsInSight } = this.#geometry();
    const total = this.#items.length;
    this.#canvas.style.setProperty("height", `${Math.ceil(total / columns) * height}px`);
    if (shift) this.element.scrollTop += shift;
    const topRow = Math.floor(this.element.scrollTop / height);
    const first = Math.max(0, topRow - SPARE_ROWS) * columns;
    const end = Math.min(total, (topRow + rowsInSight + SPARE_ROWS) * columns);
    const indexes = new Set(Array.from({ length: end - first }, (_, offset) => first + offset));
    if (total > 0) indexes.add(this.#active);

    const nodes = new Map();
    for (const index of [...indexes].sort((a, b) => a - b)) {
      const item = this.#items[index];
      const key = this.#source.key(item);
      const node = this.#nodes.get(key) ?? this.#source.render(item);
      this.#place(node, index, columns, height);
      this.#source.update(node, item);
      nodes.set(key, node);
    }
    this.#adopt(nodes);
    this.#source.onReach(end);
  }

  /**
   * How far the first item in sight moves in the new list. Scrolling as far keeps the user's place.
   * @param {Item[]} items
   */
  #shiftOfTop(items) {
    const { columns, height } = this.#geometry();
    const row = Math.floor(this.element.scrollTop / height);
    const top = row > 0 && this.#items[row * columns];
    const index = top ? items.findIndex(({ id }) => id === top.id) : -1;
    return index < 0 ? 0 : (Math.floor(index / columns) - row) * height;
  }

  #geometry() {
    const height = this.#isGrid ? TILE.height : ROW_HEIGHT;
    const columns = this.#isGrid ? Math.max(1, Math.floor(this.element.clientWidth / TILE.width)) : 1;
    return { columns, height, rowsInSight: Math.ceil(this.element.clientHeight / height) };
  }

  /**
   * @param {HTMLElement} node
   * @param {number} index
   * @param {number} columns
   * @param {number} height
   */
  #place(node, index, columns, height) {
    node.style.setProperty("top", `${Math.floor(index / columns) * height}px`);
    node.style.setProperty("inset-inline-start", `${((index % columns) * 100) / columns}%`);
    node.style.setProperty("width", `${100 / columns}%`);
    node.style.setProperty("height", `${height}px`);
    node.setAttribute("aria-posinset", String(index + 1));
    node.setAttribute("aria-setsize", String(this.#isComplete ? this.#items.length : -1));
    for (const control of node.querySelectorAll("button, input")) {
      control.setAttribute("tabindex", index === this.#active ? "0" : "-1");
    }
  }

  /**
   * Touches only the nodes that come or go, so that focus and drags survive.
   * @param {Map<string, HTMLElement>} nodes in order
   */
  #adopt(nodes) {
    const before = this.#nodes;
    this.#nodes = nodes;
    for (const [key, node] of before) if (!nodes.has(key)) node.remove();
    let next = this.#canvas.firstElementChild;
    for (const node of nodes.values()) {
      if (node === next) next = node.nextElementSibling;
      else this.#canvas.insertBefore(node, next);
    }
  }

  /** @param {KeyboardEvent} event */
  #navigate(event) {
    const { columns, rowsInSight } = this.#geometry();
    const page = columns * Math.max(1, rowsInSight - 1);
    /** @type {Record<string, number | undefined>} */
    const distances = {
      ArrowDown: columns,
      ArrowUp: -columns,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
      ...(this.#isGrid && { ArrowLeft: -1, ArrowRight: 1 }),
    };
    const distance = distances[event.key];
    if (distance === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.reveal(this.#active + distance);
    this.focus(/** @type {Element} */ (event.target).localName);
  }
}
