import { AttacheError, connect } from "../shared/server.js";

/** @typedef {{token: string, tenant: string, scope: string, can: string[]}} Admission */

const PAGE = `s/${location.pathname.split("/").at(-1)}`;

/** This tab's visit to the share. It outlives a reload, so that a download is not counted twice. */
export class Visit {
  /** @type {string | null} */
  #token = null;
  /** @type {Promise<Admission> | null} */
  #renewing = null;
  #onEnd;

  /** @param {(error: AttacheError) => void} onEnd Called when the share no longer takes this visit. */
  constructor(onEnd) {
    this.#onEnd = onEnd;
    this.#token = history.state?.token ?? null;
  }

  /** @param {string} [password] */
  async enter(password) {
    /** @type {Admission} */
    const admission = await connect(this.#token).request("POST", `${PAGE}/token`, { json: { password } });
    this.#token = admission.token;
    // Unlike storage, this is allowed where cookies are blocked.
    history.replaceState({ token: admission.token }, "");
    return admission;
  }

  /** @param {string} [refused] a token that the server no longer takes */
  token = async (refused) => {
    if (this.#token && this.#token !== refused) return this.#token;
    try {
      this.#renewing ??= this.enter().finally(() => (this.#renewing = null));
      return (await this.#renewing).token;
    } catch (error) {
      if (error instanceof AttacheError && [401, 404].includes(error.status)) this.#onEnd(error);
      throw error;
    }
  };
}
