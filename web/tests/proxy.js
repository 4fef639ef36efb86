// A proxy before the server, which spoils the requests that a test names.
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { pipeline } from "node:stream/promises";

/** Each gets the client's request and response, and `pass`, which forwards it and gives the answer. */
export const faults = {
  loseAnswer: async (request, _, pass) => {
    await once((await pass()).resume(), "end");
    request.socket.destroy();
  },
  loseRequest: (request) => request.socket.destroy(),
  cutAnswer: async (_, response, pass) => {
    const answer = await pass();
    const [first] = await once(answer, "data");
    answer.destroy();
    response.writeHead(200, answer.headers).write(first.subarray(0, 1), () => response.destroy());
  },
  refuse: (status, headers) => (_, response) => response.writeHead(status, headers).end("<h1>Sorry</h1>"),
};

/** With a `prefix`, it serves only what is under that path, and takes it off. */
export async function startProxy(target, prefix = "") {
  const planned = [];
  const seen = [];
  const listener = createServer(async (request, response) => {
    if (!request.url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const { method, headers } = request;
    const url = request.url.slice(prefix.length);
    const line = `${method} ${url}`;
    seen.push({ line, headers });
    const pass = async () => {
      const upstream = request.pipe(forward(target + url, { method, headers, agent: false }));
      response.on("close", () => upstream.destroy());
      return (await once(upstream.on("error", () => {}), "response"))[0];
    };
    const index = planned.findIndex(({ pattern }) => pattern.test(line));
    const [{ fault } = {}] = index < 0 ? [] : planned.splice(index, 1);
    try {
      if (fault) return await fault(request, response, pass);
      const answer = await pass();
      await pipeline(answer, response.writeHead(answer.statusCode, answer.headers));
    } catch {
      response.destroy();
    }
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${listener.address().port}${prefix}`,
    /** For a server that has to know the proxy's address before it starts. */
    leadTo: (url) => (target = url),
    planned,
    seen,
    /** Spoils the next requests that match, one for each fault. Null lets one pass. */
    spoil: (pattern, ...list) => planned.push(...list.map((fault) => ({ pattern, fault }))),
    count: (pattern) => seen.filter(({ line }) => pattern.test(line)).length,
    close: () => listener.close().closeAllConnections(),
  };
}
