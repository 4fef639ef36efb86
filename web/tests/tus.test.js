// A stock tus client: with its options, and against a connection that breaks and a server that dies.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Readable } from "node:stream";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Upload } from "tus-js-client";
import { startServer } from "./support.js";

const MIB = 1024 * 1024;
const CHECKPOINT = 8 * MIB;
const timeout = 120_000;
const TENANT = "/v1/tenants/acme";
const { ATTACHE_TEST_POSTGRES: postgres, ATTACHE_TEST_S3: s3 } = process.env;

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Each connection stalls once it has carried `allowance` bytes to the server. */
async function startProxy(port, allowance) {
  const sockets = new Set();
  const listener = createServer((client) => {
    const upstream = connect(port, "127.0.0.1");
    for (const [socket, other] of [[client, upstream], [upstream, client]]) {
      sockets.add(socket);
      socket.on("error", () => other.destroy()).on("close", () => other.destroy());
    }
    upstream.pipe(client);
    client.on("data", (chunk) => {
      if (client.bytesRead > proxy.allowance) client.pause();
      else upstream.write(chunk);
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    url: `http://127.0.0.1:${listener.address().port}`,
    allowance,
    cut: () => sockets.forEach((socket) => socket.destroy()),
    close: () => listener.close(),
  };
  return proxy;
}

async function survivesCutAndKill(t, flags) {
  const first = await startServer({ flags });
  const { port, host } = new URL(first.url);
  const proxy = await startProxy(port, CHECKPOINT + 3 * MIB);
  let server = first;
  let upload = null;
  t.after(async () => {
    await upload?.abort();
    proxy.cut();
    proxy.close();
    await server.stop();
    await first.stop();
  });
  const grant = { subject: "u7", scope: ["records/film/1"], can: ["read", "write"] };
  const { token } = await server.call("POST", `${TENANT}/tokens`, grant);
  const headers = { authorization: `Bearer ${token}` };
  const content = randomBytes(40 * MIB + 17);

  const offsets = [];
  let creations = 0;
  const finished = new Promise((onSuccess, onError) => {
    upload = new Upload(content, {
      endpoint: `${proxy.url}${TENANT}/uploads`,
      headers,
      metadata: { filename: "première.bin" },
      retryDelays: Array(200).fill(200),
      onBeforeRequest(request) {
        if (request.getMethod() === "PATCH") offsets.push(Number(request.getHeader("Upload-Offset")));
        if (request.getMethod() === "POST") creations += 1;
      },
      onSuccess,
      onError,
    });
    upload.start();
  });
  const uploadId = () => upload.url.split("/").pop();

  async function untilServerHas(bytes) {
    for (let saved = 0; saved < bytes; ) {
      await Promise.race([sleep(50), finished.then(() => assert.fail("It ended through a stalled proxy."))]);
      if (!upload.url) continue;
      const asking = { method: "HEAD", headers: { ...headers, "tus-resumable": "1.0.0" } };
      const answer = await fetch(`${server.url}${TENANT}/uploads/${uploadId()}`, asking);
      saved = Number(answer.headers.get("upload-offset"));
    }
  }

  await untilServerHas(CHECKPOINT);
  proxy.cut();
  await untilServerHas(2 * CHECKPOINT);
  const afterCut = offsets.at(-1);
  assert.ok(afterCut >= CHECKPOINT, `After the cut it went on from ${afterCut}.`);

  await server.kill();
  proxy.cut();
  proxy.allowance = Infinity;
  server = await startServer({ flags, data: first.data, listen: host });
  await finished;
  const afterKill = offsets.at(-1);
  assert.ok(afterKill >= afterCut + CHECKPOINT, `After the kill it went on from ${afterKill}.`);
  assert.equal(creations, 1);
  t.diagnostic(`PATCH offsets: ${offsets.join(", ")}`);

  const record = `${server.url}${TENANT}/records/film/1`;
  const body = JSON.stringify({ files: { reel: [{ upload: uploadId() }] } });
  const saved = await (await fetch(record, { method: "PATCH", headers, body })).json();
  assert.equal(saved.fields?.reel.files[0].name, "première.bin", JSON.stringify(saved));
  const download = await fetch(`${record}/fields/reel/content`, { headers });
  assert.equal(sha256(Buffer.from(await download.arrayBuffer())), sha256(content));
}

test("an upload may go in parallel, without a length, or by POST alone", { timeout }, async (t) => {
  const server = await startServer();
  t.after(server.stop);
  const headers = { authorization: `Bearer ${server.key}` };
  // The client itself hangs on a stream that ends exactly where a chunk does.
  const content = randomBytes(3 * MIB + 17);
  const stream = Readable.from([content], { objectMode: false });
  const ways = [
    [content, { parallelUploads: 3 }, "Upload-Concat"],
    [content, { parallelUploads: 2, uploadDataDuringCreation: true, chunkSize: MIB }, "Upload-Concat"],
    [stream, { uploadLengthDeferred: true, chunkSize: MIB }, "Upload-Defer-Length"],
    [content, { overridePatchMethod: true, chunkSize: MIB }, "X-HTTP-Method-Override"],
  ];
  for (const [source, options, header] of ways) {
    let wasSent = false;
    const url = await new Promise((resolve, onError) => {
      const upload = new Upload(source, {
        ...options,
        endpoint: `${server.url}${TENANT}/uploads`,
        headers,
        metadata: { filename: "film.bin" },
        retryDelays: null,
        onBeforeRequest: (request) => (wasSent ||= Boolean(request.getHeader(header))),
        onSuccess: () => resolve(upload.url),
        onError,
      });
      upload.start();
    });
    assert.ok(wasSent, header);
    const files = { reel: [{ upload: url.split("/").pop() }] };
    const [file] = (await server.call("PATCH", `${TENANT}/records/film/1`, { files })).fields.reel.files;
    assert.equal(file.name, "film.bin");
    const download = await fetch(new URL(file.content_url, server.url), { headers });
    assert.equal(sha256(Buffer.from(await download.arrayBuffer())), sha256(content));
  }
});

const NAME = "an upload resumes after a cut connection and a killed server";

test(`${NAME}, on SQLite and a directory`, { timeout }, (t) => survivesCutAndKill(t, []));

const skip = !(postgres && s3) && "needs scripts/with-services";
test(`${NAME}, on PostgreSQL and S3`, { timeout, skip }, (t) => {
  const name = `tus${randomBytes(8).toString("hex")}`;
  execFileSync("psql", ["--quiet", "--no-psqlrc", "--command", `CREATE DATABASE ${name}`, postgres]);
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: s3,
    AWS_ACCESS_KEY_ID: "attache",
    AWS_SECRET_ACCESS_KEY: "attache-secret",
  });
  return survivesCutAndKill(t, ["--database", `${postgres}/${name}`, "--store", `s3://attache/${name}`]);
});
