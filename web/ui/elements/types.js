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

/**
 * @typedef {object} Entry
 * @property {string} id
 * @property {string} name
 * @property {string | null} parent
 * @property {StoredFile | null} file Null for a folder.
 * @property {string} updated_at
 * @property {string} [path] In a search, where it is; in the bin, where it was.
 * @property {string} [binned_at]
 * @property {string | null} [purge_at]
 */

/** @typedef {{id: string, name: string}} Folder */
/** @typedef {{items: Entry[], next: string | null}} Page */
/** @typedef {{accept: string[], max_bytes: number | null, max_files?: number | null}} Rules */
/** @typedef {{inline?: boolean, thumbnail?: {width: number, height: number}}} LinkOptions */
/** @typedef {"read" | "add" | "write" | "delete" | "purge"} Right */

/**
 * What an element knows once the server has accepted its token.
 * @typedef {object} Access
 * @property {import("../shared/api.js").Api} api
 * @property {string} tenantPath
 * @property {(right: Right) => boolean} can
 * @property {number | null} maxBytes
 * @property {boolean} isVisit The token is a share's, which has no bin.
 */

export {};
