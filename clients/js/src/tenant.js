import { Area } from "./area.js";
import { Holds, Shares } from "./collections.js";
import { Item } from "./content.js";
import { Listing } from "./listing.js";
import { AttacheRecord } from "./record.js";
import { Scope } from "./scope.js";
import { send } from "./transfer.js";

/** @import { Transfer } from "./transfer.js" */
/** @import { Bytes, Caller, FileData, FileDetail, FileLink, FileQuery, LinkOptions } from "./types.js" */
/** @import { ListOptions, Metadata, NewToken, RecordData, RecordQuery, SendOptions } from "./types.js" */
/** @import { Rules, Source, UploadData, Usage } from "./types.js" */

const LINKS_AT_ONCE = 1000;

/** One customer of the application. */
export class Tenant extends Scope {
  shares = new Shares(this.route.at("shares"));
  holds = new Holds(this.route.at("holds"));

  /**
   * The same tenant, on behalf of one user. Uploads belong to that user, and events name them.
   * @param {string | number} subject
   */
  actingAs(subject) {
    if (!subject && subject !== 0) throw new TypeError("actingAs needs the id of a user.");
    return new Tenant(this.route.actingAs(String(subject)));
  }

  /**
   * @param {string} type
   * @param {string | number} id
   */
  record(type, id) {
    return new AttacheRecord(this.route, type, id);
  }

  /**
   * @param {string} type
   * @param {RecordQuery} [query]
   * @returns {Listing<RecordData>}
   */
  records(type, query) {
    return new Listing(this.route.at("records", type), query);
  }

  /** @param {string} name */
  area(name) {
    return new Area(this.route, name);
  }

  /**
   * @param {ListOptions} [query]
   * @returns {Listing<{name: string}>}
   */
  areas(query) {
    return new Listing(this.route.at("areas"), query);
  }

  /**
   * A file by its id alone. For keys.
   * @param {string} id
   * @returns {Item<FileDetail, {metadata: Metadata | null}>}
   */
  file(id) {
    return new Item(this.route.at("files", id));
  }

  /**
   * @param {FileQuery} [query]
   * @returns {Listing<FileDetail>}
   */
  files(query) {
    return new Listing(this.route.at("files"), query);
  }

  /**
   * A link or an error for each file, in their order.
   * @param {string[]} ids
   * @param {LinkOptions} [options]
   */
  async links(ids, options) {
    /** @type {FileLink[]} */
    const links = [];
    for (let at = 0; at < ids.length; at += LINKS_AT_ONCE) {
      const json = { ...options, files: ids.slice(at, at + LINKS_AT_ONCE) };
      links.push(...(await this.route.at("links").json("POST", { json })).items);
    }
    return links.map((link) => ({ ...link, url: link.url && this.route.resolve(link.url) }));
  }

  /**
   * Uploads a file for a later save by the same user. With `type` and `field`, their rules apply already.
   * @param {Bytes | Transfer} source
   * @param {Omit<SendOptions, "metadata" | "ifMatch"> & {type?: string, field?: string}} [options]
   * @returns {Promise<UploadData>}
   */
  stage(source, { type, field, ...options } = {}) {
    const [uploads, slot] = [this.route.at("uploads"), { type, field }];
    return send(source, { route: uploads, uploads, query: slot, slot }, options);
  }

  /**
   * What a staged file is. Only its uploader may ask.
   * @param {string} id
   * @returns {Promise<UploadData>}
   */
  async staged(id) {
    return this.route.at("uploads", id).json("GET");
  }

  /**
   * What a field takes, for whoever may stage files.
   * @param {string} type
   * @param {string} field
   * @returns {Promise<Rules>}
   */
  async rules(type, field) {
    return this.route.at("rules", type, field).json("GET");
  }

  /**
   * Removes an upload that will not be saved.
   * @param {string} id
   */
  async unstage(id) {
    await this.route.at("uploads", id).json("DELETE");
  }

  /**
   * Makes a file whose id can be written into a tracked column.
   * @param {string} type
   * @param {string} field
   * @param {Source} source
   * @param {SendOptions} [options]
   * @returns {Promise<FileData>}
   */
  prepare(type, field, source, options = {}) {
    const [uploads, slot] = [this.route.at("uploads"), { type, field }];
    return send(source, { route: this.route.at("prepared"), uploads, query: slot, slot }, options);
  }

  /**
   * A credential for a browser. The answer is what an element's `token-url` has to give.
   * @param {NewToken} json
   * @returns {Promise<{token: string, expires_at: string}>}
   */
  token(json) {
    return this.route.at("tokens").json("POST", { json });
  }

  /**
   * Ends tokens, links and shares. A subject that happens to be undefined must not end everyone's.
   * @param {{subject: string} | {everyone: true}} whose
   */
  async revokeTokens(whose) {
    const { subject, everyone } = Object(whose);
    if (!subject && everyone !== true) throw new TypeError("Pass {subject} or {everyone: true}.");
    await this.route.at("tokens").json("DELETE", { query: { subject } });
  }

  /**
   * What the credential allows.
   * @returns {Promise<Caller>}
   */
  caller() {
    return this.route.at("caller").json("GET");
  }

  /** @returns {Promise<Usage>} */
  async usage() {
    return (await this.route.json("GET")).usage;
  }
}
