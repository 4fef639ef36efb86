import { AttacheError } from "../../shared/server.js";

/** @typedef {import("../types.js").Folder} Folder */
/** @typedef {import("../../../client/index.js").Area} Area */

/**
 * The folders from the root down to this one.
 * @param {Area} area
 * @param {string | null} id
 * @returns {Promise<Folder[]>}
 */
export async function trailTo(area, id) {
  if (!id) return [];
  const folder = await area.entry(id).get();
  return [...(folder.ancestors ?? []), folder];
}

/**
 * Makes the folders of a path that are missing, and gives the last.
 * @param {Area} area
 * @param {string | null} parent
 * @param {string[]} path
 */
export async function createPath(area, parent, path) {
  for (const name of path) {
    try {
      parent = (await area.createFolder(name, { parent })).id;
    } catch (error) {
      if (!(error instanceof AttacheError && error.existingId)) throw error;
      parent = error.existingId;
    }
  }
  return parent;
}
