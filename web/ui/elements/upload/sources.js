// Where files come from: the file chooser and drops.

import { h } from "../../shared/dom.js";

/** @typedef {{files: {file: File, path: string[]}[], emptyFolders: string[][]}} Chosen */

/**
 * A hidden input; `click()` opens the chooser.
 * @param {Record<string, string | boolean>} attributes
 * @param {(chosen: Chosen) => void} take
 */
export function chooser(attributes, take) {
  const input = h("input", { type: "file", hidden: true, ...attributes });
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    const placed = files.map((file) => ({ file, path: file.webkitRelativePath.split("/").slice(0, -1) }));
    take({ files: placed, emptyFolders: [] });
  });
  return input;
}

/** @param {DragEvent} event */
export function carriesFiles(event) {
  return event.dataTransfer?.types.includes("Files") ?? false;
}

/**
 * Everything in a drop, with folders walked. Call it while the event is being handled.
 * @param {DragEvent} event
 */
export async function dropped(event) {
  /** @type {Chosen} */
  const chosen = { files: [], emptyFolders: [] };
  const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
  for (const source of items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile())) {
    if (source instanceof File) chosen.files.push({ file: source, path: [] });
    else if (source) await walk(source, [], chosen);
  }
  return chosen;
}

/**
 * @param {FileSystemEntry} entry
 * @param {string[]} path
 * @param {Chosen} chosen
 */
async function walk(entry, path, chosen) {
  if (entry.isFile) {
    const fileEntry = /** @type {FileSystemFileEntry} */ (entry);
    chosen.files.push({ file: await new Promise((done, fail) => fileEntry.file(done, fail)), path });
    return;
  }
  const inside = [...path, entry.name];
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @returns {Promise<FileSystemEntry[]>} some children, and none after the last */
  const readSome = () => new Promise((done, fail) => reader.readEntries(done, fail));
  let children = await readSome();
  if (children.length === 0) chosen.emptyFolders.push(inside);
  for (; children.length > 0; children = await readSome()) {
    for (const child of children) await walk(child, inside, chosen);
  }
}
