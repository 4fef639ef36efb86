// The server's answers, as far as the elements read them.

/**
 * @typedef {object} StoredFile
 * @property {string} id
 * @property {string} name
 * @property {string} media_type
 * @property {number} size
 * @property {boolean} [has_thumbnail]
 * @property {string | null} [url]
 * @property {string | null} [thumbnail_url]
 */

/** @typedef {import("../../client/index.js").Area} AreaClient */
/** @typedef {import("../../client/index.js").EntryData} Entry */
/** @typedef {{id: string, name: string}} Folder */
/** @typedef {{accept: string[], max_bytes: number | null, max_files?: number | null}} Rules */
/** @typedef {import("../../client/index.js").Right} Right */
/** @typedef {import("./access.js").Access} Access */

export {};
