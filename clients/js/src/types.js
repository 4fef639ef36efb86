// What the client takes and gives. The server's own members keep the names that they have in the API.

/**
 * A key or a token, or a function that gives one. That is asked before each request, and after a 401
 * again with the refused one.
 * @typedef {string | null | ((refused?: string) => string | null | Promise<string | null>)} Credential
 */

/**
 * @typedef {Record<string, string | number | boolean | (string | number)[] | null | undefined>} Query
 * @typedef {Record<string, unknown>} Metadata
 * @typedef {Record<string, string | number | boolean>} Filter
 * @typedef {"read" | "add" | "write" | "delete" | "purge" | "share"} Right
 * @typedef {{scope: string[], can: Right[]}} Grant
 * @typedef {{files: number, bytes: number}} Usage
 */

// Options

/**
 * @typedef {Blob | Uint8Array | ArrayBuffer | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>} Bytes
 * @typedef {Bytes | import("./transfer.js").Transfer | {upload: string} | {copy: string}} Source
 * @typedef {{signal?: AbortSignal}} Stoppable
 * @typedef {Stoppable & {links?: boolean}} Reading
 * @typedef {Stoppable & {limit?: number}} ListOptions `limit` is the size of a page.
 * @typedef {Stoppable & {idempotencyKey?: string, ifMatch?: string}} WriteOptions
 * @typedef {{permanent?: boolean, ifMatch?: string}} Removal
 * @typedef {{width?: number, height?: number, fit?: "contain" | "cover", page?: number}} Shape
 * @typedef {{
 *   ttl_seconds?: number, inline?: boolean, thumbnail?: boolean | Shape, redirect?: boolean,
 *   cache_seconds?: number,
 * }} LinkOptions
 * @typedef {{name?: string, metadata?: Metadata | null}} Labels
 * @typedef {{keep: string} | {upload: string} | {copy: string, from?: string} | {url: string}} SaveItem
 * @typedef {{data?: Metadata | null, files?: Record<string, (SaveItem & Labels)[] | null>}} Save
 * @typedef {"name" | "natural" | "size" | "created_at" | "updated_at"} Order
 */

/**
 * @typedef {WriteOptions & {
 *   name?: string, metadata?: Metadata, onProgress?: (sent: number, total: number | null) => void,
 * }} SendOptions `total` is null until a stream has been read to its end.
 *
 * @typedef {{
 *   parent?: string | null, path?: string, on_conflict?: "keep_both" | "replace" | "fail" | "skip",
 * }} Placement
 *
 * @typedef {ListOptions & Reading & {
 *   id?: (string | number)[], has?: string | string[], lacks?: string | string[],
 * }} RecordQuery
 *
 * @typedef {ListOptions & Reading & {
 *   parent?: string | null, path?: string, sort?: Order | `-${Order}`, search?: string, q?: string,
 *   recursive?: boolean, metadata?: Filter,
 * }} EntryQuery
 *
 * @typedef {ListOptions & {
 *   state?: string, uploader?: string, holder?: string, hold?: string, metadata?: Filter,
 * }} FileQuery
 *
 * @typedef {ListOptions & {
 *   after?: string | null, follow?: boolean, type?: string | string[], holder?: string, actor?: string,
 *   file?: string, order?: "oldest" | "newest",
 * }} EventQuery
 *
 * @typedef {Partial<Grant> & {
 *   subject: string, grants?: Grant[], ttl_seconds?: number, max_bytes?: number,
 * }} NewToken
 *
 * @typedef {{
 *   can: Right[], password?: string | null, label?: string | null, expires_at?: string | Date | null,
 *   max_downloads?: number | null, max_bytes?: number | null, max_total_bytes?: number | null,
 * }} ShareTerms
 */

// Answers

/**
 * @typedef {{
 *   id: string, name: string, media_type: string, size: number, blake3: string, field: string | null,
 *   uploader: string | null, created_at: string, metadata?: Metadata, content_url: string | null,
 *   has_thumbnail: boolean, width: number | null, height: number | null, pages: number | null,
 *   duration_seconds: number | null, url?: string, inline_url?: string, thumbnail_url?: string | null,
 * }} FileData
 *
 * @typedef {FileData & {
 *   state: string, holder: string | null, version_of: string | null,
 *   history: {at: string, state: string, actor: string, reason: string, detail?: string}[],
 * }} FileDetail
 *
 * @typedef {{id: string, name: string, media_type: string, size: number, expires_at: string}} UploadData
 * @typedef {{file: string, url: string | null, expires_at: string | null, error: string | null}} FileLink
 *
 * @typedef {{
 *   accept: string[], max_bytes: number | null, max_files: number | null, strip_location?: boolean,
 * }} Rules
 *
 * @typedef {{
 *   present: boolean, count: number, bytes: number, files: FileData[], rules: Rules | null,
 * }} FieldData
 *
 * @typedef {{
 *   type: string, id: string, revision: number, etag: string, data: Metadata | null,
 *   fields: Record<string, FieldData | undefined>,
 * }} RecordData
 *
 * @typedef {{
 *   name: string, usage: Usage, rules: {accept: string[], max_bytes: number, bin_retention_days: number},
 * }} AreaData
 *
 * @typedef {{
 *   id: string, kind: "folder" | "document", name: string, parent: string | null, file: FileData | null,
 *   version: number | null, metadata: Metadata, created_at: string, updated_at: string, path?: string,
 *   skipped?: boolean, ancestors?: {id: string, name: string}[], binned_at?: string, binned_by?: string,
 *   purge_at?: string | null,
 * }} EntryData
 *
 * @typedef {{
 *   number: number, file: FileData, created_at: string, current: boolean, binned_at: string | null,
 *   purge_at: string | null,
 * }} VersionData
 *
 * @typedef {{
 *   id: string, name: string | null, media_type: string | null, size: number | null, blake3: string | null,
 *   field: string | null, uploader: string | null, created_at: string | null, content_url: string | null,
 *   has_thumbnail: boolean,
 * }} EventFile
 *
 * @typedef {{
 *   id: string, kind: "folder" | "document", name: string | null, parent: string | null,
 *   file: EventFile | null, created_at: string, updated_at: string, version: number | null,
 *   version_of?: string,
 * }} EventEntry
 *
 * @typedef {{
 *   id: string, type: string, time: string, tenant: string | null, actor: string, holder: string | null,
 *   file: EventFile | null, entry: EventEntry | null, [detail: string]: unknown,
 * }} EventData
 *
 * @typedef {{
 *   subject: string | null, scope: string[] | null, can: Right[], grants: Grant[] | null,
 *   share: string | null, max_bytes: number | null, expires_at: string | null,
 * }} Caller
 *
 * @typedef {{
 *   id: string, url: string | null, scope: string, subject: string | null, state: string, can: Right[],
 *   has_password: boolean, label: string | null, created_at: string, expires_at: string | null,
 *   max_downloads: number | null, max_bytes: number | null, max_total_bytes: number | null, visits: number,
 *   downloads: number, uploads: number, uploaded_bytes: number, last_used_at: string | null,
 *   drive: {url: string, user: string} | null,
 * }} ShareData
 *
 * @typedef {{
 *   id: string, url: string, types: string[] | null, enabled: boolean, held: boolean, backlog: number,
 *   failed: number, last_success_at: string | null, last_error: {at: string, detail: string} | null,
 *   created_at: string,
 * }} WebhookData
 *
 * @typedef {{
 *   name: string, scope: string | null, reason: string | null, until: string | null, created_at: string,
 *   placed_by: string,
 * }} HoldData
 *
 * @typedef {{
 *   key: string, value: unknown, default: unknown, overridden: boolean, type: string, min: number | null,
 *   max: number | null, label: string, help: string,
 * }} Setting
 */

export {};
