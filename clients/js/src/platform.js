// How bytes travel in a browser. `node.js` puts Node's ways in their place.
import { chunksOf } from "./bytes.js";
import { AttacheError } from "./error.js";

/**
 * @typedef {object} Outgoing
 * @property {string} method
 * @property {string} url
 * @property {Record<string, string>} headers
 * @property {Blob | Uint8Array} [body]
 * @property {(sent: number) => void} [onProgress]
 * @property {AbortSignal} [signal]
 */

/**
 * @typedef {object} Answer
 * @property {number} status
 * @property {(name: string) => string | null} header
 * @property {AsyncIterable<Uint8Array>} body
 * @property {() => void} close Frees the connection of a body that is not read to its end.
 */

export const platform = {
  /** @type {(request: Outgoing) => Promise<Answer>} */
  exchange: (request) => (request.onProgress && "XMLHttpRequest" in globalThis ? byXhr : byFetch)(request),

  /** @type {(path: string, body: AsyncIterable<Uint8Array>) => Promise<void>} */
  writeFile: () => Promise.reject(new TypeError("Only Node downloads to a path. Pass a WritableStream.")),
};

/** @type {typeof platform.exchange} */
async function byFetch({ method, url, headers, body, signal }) {
  // Made first, so that a header that cannot be sent does not pass for an outage.
  const request = new Request(url, { method, headers, body: /** @type {BodyInit} */ (body), signal });
  const response = await fetch(request).catch((error) => Promise.reject(AttacheError.unreachable(error)));
  const stream = response.body ?? new Blob().stream();
  return {
    status: response.status,
    header: (name) => response.headers.get(name),
    body: chunksOf(stream),
    close: () => stream.cancel().catch(() => {}),
  };
}

/**
 * Fetch reports no progress.
 * @type {typeof platform.exchange}
 */
function byXhr({ method, url, headers, body, onProgress, signal }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, url);
    request.responseType = "blob";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded }) => onProgress?.(loaded);
    signal?.addEventListener("abort", abort);
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      if (request.status === 0) return reject(AttacheError.unreachable());
      const body = chunksOf((request.response ?? new Blob()).stream());
      resolve({ status: request.status, header: request.getResponseHeader.bind(request), body, close() {} });
    };
    request.send(/** @type {XMLHttpRequestBodyInit} */ (body));
  });
}
