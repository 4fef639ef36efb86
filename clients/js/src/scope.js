import { Webhooks } from "./collections.js";
import { Feed } from "./listing.js";

/** @import { EventQuery, Setting, Usage } from "./types.js" */

/** What the deployment and each tenant both have: events, webhooks and settings. */
export class Scope {
  /** @param {import("./route.js").Route} route */
  constructor(route) {
    /** @protected */
    this.route = route;
    this.webhooks = new Webhooks(route.at("webhooks"));
  }

  /** @param {EventQuery} [query] */
  events(query) {
    return new Feed(this.route.at("events"), query);
  }

  /** @returns {Promise<Setting[]>} */
  async settings() {
    return (await this.route.at("settings").json("GET")).items;
  }

  /**
   * @param {Record<string, unknown>} values such as `{"files.versions_kept": 10}`
   * @param {{dry_run?: boolean}} [query]
   * @returns {Promise<{items: Setting[], would_go?: {bin: Usage, versions: Usage}}>}
   */
  configure(values, query) {
    return this.route.at("settings").json("PATCH", { json: values, query });
  }
}
