// Sizes as people type them, such as `1 GB` or `2.5 GiB`.
import { bytes } from "../shared/format.js";

const UNITS = ["T", "G", "M", "K"].flatMap((letter, index) => [
  { name: `${letter}iB`, size: 1024 ** (4 - index) },
  { name: `${letter}B`, size: 1000 ** (4 - index) },
]);

/**
 * Text that is no size comes back as it is.
 * @param {string} text
 */
export function parseSize(text) {
  const [, whole] = text.match(/^(\d+) *(?:b|bytes?)?$/i) ?? [];
  if (whole) return Number(whole);
  const [, amount, name = ""] = text.match(/^(\d+(?:\.\d+)?) *([a-z]+)$/i) ?? [];
  const unit = UNITS.find((it) => it.name.toLowerCase() === name.toLowerCase());
  return unit ? Math.round(Number(amount) * unit.size) : text;
}

/**
 * The shortest text that `parseSize` reads as exactly this.
 * @param {number} size
 */
export function exactSize(size) {
  const texts = UNITS.filter((unit) => size >= unit.size).map((unit) => `${size / unit.size} ${unit.name}`);
  const exact = [...texts.filter((text) => parseSize(text) === size), String(size)];
  return exact.reduce((best, text) => (text.length < best.length ? text : best));
}

/**
 * A limit in the unit that it was typed in, if that can be told.
 * @param {number} size
 */
export function roundSize(size) {
  return exactSize(size).includes(" ") ? exactSize(size) : bytes(size);
}
