/** The server that this script came from, with any path prefix. */
const SERVER = new URL("../../", import.meta.url);

/**
 * Makes a path or a link of the server's absolute.
 * @param {string} url
 */
export function resolve(url) {
  return new URL(url.replace(/^\/+/, ""), SERVER).href;
}

/**
 * A path with a query. Null and undefined values are left out, and a list repeats its name.
 * @param {string} path
 * @param {Record<string, string | number | boolean | string[] | null | undefined>} parameters
 */
export function withQuery(path, parameters) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values ?? []].flat()) query.append(name, String(value));
  }
  return `${path}?${query}`.replace(/\?$/, "");
}

/** A refusal by the server, or with status 0 a server that did not answer. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {{detail?: string, code?: string, field?: string, existing_id?: string}} problem
   */
  constructor(status, problem) {
    super(problem.detail ?? `The server answered with status ${status}.`);
    this.status = status;
    this.code = problem.code ?? null;
    this.field = problem.field ?? null;
    this.existingId = problem.existing_id ?? null;
  }

  static unreachable() {
    const detail = "The server cannot be reached. Check your connection and try again.";
    return new ApiError(0, { detail });
  }

  /**
   * @param {number} status
   * @param {string} body
   */
  static from(status, body) {
    try {
      return new ApiError(status, JSON.parse(body));
    } catch {
      // A proxy's error page.
      return new ApiError(status, {});
    }
  }
}

export class Api {
  #getToken;

  /**
   * @param {(refused?: string) => string | null | Promise<string | null>} getToken
   *   After a 401 it is asked again with the refused token, and may answer with a better one.
   */
  constructor(getToken) {
    this.#getToken = getToken;
  }

  /**
   * Sends JSON and gives the answer's JSON, or null if it has no body.
   * @param {string} method
   * @param {string} path such as `v1/tenants`
   * @param {unknown} [body]
   * @param {Record<string, string>} [headers]
   * @returns {Promise<any>}
   */
  json(method, path, body, headers = {}) {
    const type = body === undefined ? undefined : { "Content-Type": "application/json" };
    return this.authorized(async (bearer) => {
      const request = { method, headers: { ...bearer, ...type, ...headers }, body: JSON.stringify(body) };
      let response, text;
      try {
        response = await fetch(resolve(path), request);
        text = await response.text();
      } catch {
        throw ApiError.unreachable();
      }
      if (!response.ok) throw ApiError.from(response.status, text);
      return text ? JSON.parse(text) : null;
    });
  }

  /**
   * Runs a request with the credential, and once more if a 401 yields a new one.
   * @template T
   * @param {(authorization: Record<string, string>) => Promise<T>} send
   */
  async authorized(send) {
    const token = await this.#getToken();
    try {
      return await send(token ? { Authorization: `Bearer ${token}` } : {});
    } catch (error) {
      if (!token || !(error instanceof ApiError) || error.status !== 401) throw error;
      const renewed = await this.#getToken(token);
      if (!renewed || renewed === token) throw error;
      return send({ Authorization: `Bearer ${renewed}` });
    }
  }
}
