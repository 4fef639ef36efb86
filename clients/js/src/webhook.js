// The signatures of https://www.standardwebhooks.com.
import { bytesOf } from "./bytes.js";
import { AttacheError } from "./error.js";

/** An older request may be one that somebody recorded. */
const TOLERANCE_SECONDS = 300;
const SIGNATURE = /^v1,[A-Za-z0-9+/]{43}=$/;
const HMAC = { name: "HMAC", hash: "SHA-256" };

/**
 * Gives the event in a webhook's request, or throws with the code `invalid_signature`.
 * @param {string} secret
 * @param {string | Uint8Array | ArrayBuffer} body as it arrived, not parsed
 * @param {Headers | Record<string, string | string[] | undefined>} headers
 * @returns {Promise<import("./types.js").EventData>}
 */
export async function verifyWebhook(secret, body, headers) {
  const encoder = new TextEncoder();
  if (typeof body === "string") body = encoder.encode(body);
  if (body instanceof ArrayBuffer) body = new Uint8Array(body);
  if (!(body instanceof Uint8Array)) throw new TypeError("Pass the body as it arrived, before any parser.");
  const [id, timestamp, signatures] = ["id", "timestamp", "signature"].map((it) => header(headers, it));
  const isFresh = Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS;
  if (!isFresh) throw invalid("The webhook has no timestamp within five minutes of this clock.");

  const raw = decode(secret.replace(/^whsec_/, ""));
  const key = await crypto.subtle.importKey("raw", raw, HMAC, false, ["verify"]);
  const signed = await bytesOf([encoder.encode(`${id}.${timestamp}.`), body]);
  for (const signature of signatures.split(" ").filter((it) => SIGNATURE.test(it))) {
    const isGood = await crypto.subtle.verify(HMAC, key, decode(signature.slice(3)), signed);
    if (isGood) return JSON.parse(new TextDecoder().decode(body));
  }
  throw invalid("The webhook is not signed with this secret.");
}

/**
 * @param {Parameters<typeof verifyWebhook>[2]} headers
 * @param {string} suffix
 */
function header(headers, suffix) {
  const name = `webhook-${suffix}`;
  if (typeof headers.get === "function") return headers.get(name) ?? "";
  return String(Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1] ?? "");
}

/** @param {string} base64 */
function decode(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

/** @param {string} detail */
function invalid(detail) {
  return new AttacheError(401, { code: "invalid_signature", detail });
}
