/**
 * Safari cannot iterate over a stream.
 * @param {ReadableStream<Uint8Array>} stream
 * @returns {AsyncGenerator<Uint8Array>}
 */
export async function* chunksOf(stream) {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** @param {AsyncIterable<Uint8Array> | Iterable<Uint8Array>} body */
export async function bytesOf(body) {
  const chunks = [];
  for await (const chunk of body) chunks.push(chunk);
  const all = new Uint8Array(chunks.reduce((size, { length }) => size + length, 0));
  let at = 0;
  for (const chunk of chunks) {
    all.set(chunk, at);
    at += chunk.length;
  }
  return all;
}

/** @param {AsyncIterable<Uint8Array>} body */
export async function textOf(body) {
  return new TextDecoder().decode(await bytesOf(body));
}
