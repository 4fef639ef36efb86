import { bytesOf } from "./bytes.js";
import { platform } from "./platform.js";

/** @import { Route } from "./route.js" */
/** @import { LinkOptions, Query, Reading, Removal, Shape, Stoppable } from "./types.js" */

/** Bytes on the server: a file, a thumbnail or a ZIP. */
export class Download {
  #route;
  #query;
  #link;

  /**
   * @param {Route} route
   * @param {Query} query
   * @param {{route: Route, query?: Query, json?: LinkOptions}} link how to ask for a link to the same
   */
  constructor(route, query, link) {
    this.#route = route;
    this.#query = query;
    this.#link = link;
  }

  /**
   * All of it, in memory.
   * @param {Stoppable} [options]
   */
  read({ signal } = {}) {
    return this.#route.send("GET", { query: this.#query, signal }, ({ body }) => bytesOf(body));
  }

  /**
   * A stream of it. One that is cut fails and is not resumed, since a cut is also how the server says
   * that the bytes do not have their hash.
   * @param {Stoppable} [options]
   * @returns {Promise<ReadableStream<Uint8Array>>}
   */
  open({ signal } = {}) {
    return this.#route.send("GET", { query: this.#query, signal }, ({ body, close }) => {
      const chunks = body[Symbol.asyncIterator]();
      return new ReadableStream({
        async pull(stream) {
          const { done, value } = await chunks.next();
          if (done) stream.close();
          else stream.enqueue(value);
        },
        cancel() {
          close();
          chunks.return?.().catch(() => {});
        },
      });
    });
  }

  /**
   * Writes it to a stream, or in Node to a path, where it appears only when whole.
   * @param {string | WritableStream<Uint8Array>} target
   * @param {Stoppable} [options]
   */
  async download(target, { signal } = {}) {
    if (typeof target !== "string") return (await this.open({ signal })).pipeTo(target, { signal });
    await this.#route.send("GET", { query: this.#query, signal }, ({ body, close }) => {
      return platform.writeFile(target, body).finally(close);
    });
  }

  /**
   * A URL that serves it with no credential.
   * @param {LinkOptions} [options]
   * @returns {Promise<string>}
   */
  async link(options = {}) {
    const { route, query, json } = this.#link;
    return route.resolve((await route.json("POST", { query, json: { ...json, ...options } })).url);
  }
}

/** Anything that has a file's content. */
export class Content extends Download {
  /** @param {Route} route */
  constructor(route) {
    super(route.at("content"), {}, { route: route.at("links") });
    /** @protected */
    this.route = route;
  }

  /** @param {Shape} [shape] */
  thumbnail(shape = {}) {
    const link = { route: this.route.at("links"), json: { thumbnail: shape } };
    return new Download(this.route.at("thumbnail"), shape, link);
  }
}

/**
 * A file or an entry, which can be described, changed and deleted.
 * @template Data, Change
 */
export class Item extends Content {
  /**
   * @param {Reading} [options]
   * @returns {Promise<Data>}
   */
  get({ signal, ...query } = {}) {
    return this.route.json("GET", { query, signal });
  }

  /**
   * @param {Change} change
   * @param {{ifMatch?: string}} [options]
   * @returns {Promise<Data>}
   */
  update(change, { ifMatch } = {}) {
    return this.route.json("PATCH", { json: change, ifMatch });
  }

  /** @param {Removal} [options] */
  async delete({ permanent, ifMatch } = {}) {
    await this.route.json("DELETE", { query: { permanent }, ifMatch });
  }
}

/**
 * @param {Route} holder a record or an area
 * @param {Query} [query]
 */
export function archiveOf(holder, query = {}) {
  return new Download(holder.at("archive"), query, { route: holder.at("archive", "links"), query });
}
