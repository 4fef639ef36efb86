// The entry point for Node. It uses `node:http`, since `fetch` takes over 100 MiB to move a large file.
import { open, rename, rm } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { chunksOf } from "./bytes.js";
import { AttacheError } from "./error.js";
import { platform } from "./platform.js";

export * from "./index.js";

/** The last piece of a large upload is answered only once the server has joined them all. */
const IDLE_MS = 300_000;
const PROGRESS_STEP = 256 * 1024;

platform.exchange = ({ method, url, headers, body = new Uint8Array(), onProgress, signal }) => {
  const length = body instanceof Blob ? body.size : body.length;
  const options = { method, headers: { ...headers, "Content-Length": length }, timeout: IDLE_MS };
  const request = (url.startsWith("https:") ? https : http).request(url, options);
  const abort = () => request.destroy(new Error("Aborted."));
  signal?.addEventListener("abort", abort);
  request.on("close", () => signal?.removeEventListener("abort", abort));
  request.on("timeout", () => request.destroy(new Error("The server has gone silent.")));
  return new Promise((resolve, reject) => {
    request.on("error", (error) => reject(AttacheError.unreachable(error)));
    request.on("response", (response) => {
      // A refusal can come before the body has been sent.
      response.on("end", () => request.writableEnded || request.destroy());
      resolve({
        status: response.statusCode ?? 0,
        header: (name) => response.headers[name.toLowerCase()]?.toString() ?? null,
        body: response,
        close: () => response.destroy(),
      });
    });
    send(request, body, onProgress).catch((error) => {
      reject(error);
      request.destroy();
    });
  });
};

/**
 * @param {http.ClientRequest} request
 * @param {Blob | Uint8Array} body
 * @param {(sent: number) => void} [onProgress]
 */
async function send(request, body, onProgress) {
  let sent = 0;
  for await (const chunk of body instanceof Blob ? chunksOf(body.stream()) : [body]) {
    for (let at = 0; at < chunk.length; at += PROGRESS_STEP) {
      const step = chunk.subarray(at, at + PROGRESS_STEP);
      const hasFailed = await new Promise((resolve) => request.write(step, resolve));
      if (hasFailed) return;
      sent += step.length;
      onProgress?.(sent);
    }
  }
  request.end();
}

/** By a rename, so that part of a file is never taken for the whole. */
platform.writeFile = async (path, body) => {
  const partial = join(dirname(path), `.${crypto.randomUUID()}.partial`);
  const file = await open(partial, "wx");
  try {
    await pipeline(body, file.createWriteStream());
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
};
