/** A refusal by the server, or with status 0 a server that did not answer. */
export class AttacheError extends Error {
  name = "AttacheError";
  /** The seconds that the server asked for before another try. */
  retryAfter = /** @type {number | null} */ (null);

  /**
   * @param {number} status
   * @param {{detail?: string, code?: string, field?: string, existing_id?: string}} problem
   * @param {{cause?: unknown}} [options]
   */
  constructor(status, problem, options) {
    super(problem.detail ?? `The server answered with status ${status}.`, options);
    this.status = status;
    /** Null if something in front of the server answered. */
    this.code = problem.code ?? null;
    this.field = problem.field ?? null;
    this.existingId = problem.existing_id ?? null;
  }

  /** @param {unknown} [cause] */
  static unreachable(cause) {
    const detail = "The server cannot be reached. Check your connection and try again.";
    return new AttacheError(0, { detail, code: "unreachable" }, { cause });
  }

  /**
   * @param {number} status
   * @param {string} body
   * @param {string | null} [retryAfter] the header: seconds or a date
   */
  static from(status, body, retryAfter) {
    let error;
    try {
      error = new AttacheError(status, JSON.parse(body));
    } catch {
      // A proxy's error page.
      error = new AttacheError(status, {});
    }
    const seconds = /^\d+$/.test(retryAfter ?? "")
      ? Number(retryAfter)
      : (Date.parse(retryAfter ?? "") - Date.now()) / 1000;
    if (seconds >= 0) error.retryAfter = seconds;
    return error;
  }
}
