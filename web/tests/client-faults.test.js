// The client in Node, behind a proxy that loses requests and answers.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { after, afterEach, before, beforeEach, test } from "node:test";
import { Client, Transfer } from "../client/node.js";
import { faults, startProxy } from "./proxy.js";
import { freePort, startServer } from "./support.js";

const MIB = 1024 * 1024;
const { loseAnswer, loseRequest, cutAnswer, refuse } = faults;
const LARGE = randomBytes(17 * MIB);
let server, proxy, name, acme, job, area;

const text = (name) => new File([name], name);
const tenantWith = (retries) => new Client(proxy.url, server.key, { retries }).tenant(name);
const offsets = () => proxy.seen.flatMap((it) => it.headers["upload-offset"] ?? []).map((it) => it / MIB);

before(async () => (server = await startServer()));
after(() => server.stop());
beforeEach(async () => {
  proxy = await startProxy(server.url);
  name = randomUUID();
  acme = tenantWith();
  [job, area] = [acme.record("job", 42), acme.area("p1")];
});
afterEach(() => {
  proxy.close();
  assert.deepEqual(proxy.planned, []);
});

test("a write whose answer is lost is repeated, and happens once", async () => {
  const lossy = (write) => {
    proxy.spoil(/./, loseAnswer);
    return write();
  };
  await lossy(() => job.attach("cv", Readable.from([Buffer.from("a")]), { name: "a.txt" }));
  const upload = await lossy(() => acme.stage(text("b.txt")));
  const record = await lossy(() => job.save({ files: { letter: [{ upload: upload.id }] } }));
  assert.deepEqual([record.revision, record.fields.cv.count, (await acme.usage()).files], [2, 1, 2]);

  const { id } = await lossy(() => area.upload(text("c.txt")));
  await lossy(() => area.entry(id).replace(text("d.txt")));
  await lossy(() => area.entry(id).version(1).restore());
  await lossy(() => area.batch("copy", [id], { parent: null }));
  assert.deepEqual([(await area.entries().all()).length, (await area.entry(id).get()).version], [2, 3]);
  await lossy(() => area.entry(id).delete());
  await assert.rejects(area.entry(id).delete(), { status: 404 });
});

test("a call that is repeated with the caller's own key adds nothing", async () => {
  const attach = (idempotencyKey, size) => {
    return job.attach("any", LARGE.subarray(0, size), { name: "a.bin", idempotencyKey });
  };
  assert.deepEqual(await attach("small", 1), await attach("small", 1));
  await attach("large", 9 * MIB);
  await assert.rejects(attach("large", 9 * MIB), { code: "idempotency_key_reused" });
  assert.deepEqual(await acme.usage(), { files: 2, bytes: 9 * MIB + 1 });
});

test("a request that the server would do twice is repeated only if it had no effect", async () => {
  proxy.spoil(/folders/, loseAnswer, refuse(502), refuse(429, { "retry-after": "0" }));
  await assert.rejects(area.createFolder("lost"), { status: 0, code: "unreachable" });
  await assert.rejects(area.createFolder("refused"), { status: 502, code: null });
  await area.createFolder("limited");
  assert.deepEqual((await area.entries().all()).map(({ name }) => name), ["limited", "lost"]);

  // The credential is asked before each try, so it can tell of the second.
  let asked = 0;
  const credential = () => (++asked < 2 ? "key" : Promise.reject(new Error("Tried again")));
  const closed = new Client(`http://127.0.0.1:${await freePort()}`, credential);
  await assert.rejects(closed.tenant(name).area("p1").createFolder("x"), /Tried again/);
});

test("retries end at their number, at a distant Retry-After, and on abort", async () => {
  proxy.spoil(/./, refuse(503), refuse(503), refuse(429, { "retry-after": "3600" }));
  await assert.rejects(tenantWith(1).caller(), { status: 503 });
  await assert.rejects(job.get(), { status: 429, retryAfter: 3600 });

  // A client that kept only its own first pause would have asked again before the abort.
  const stop = new AbortController();
  proxy.spoil(/./, (...exchange) => {
    refuse(503, { "retry-after": "30" })(...exchange);
    setTimeout(() => stop.abort(), 600);
  });
  await assert.rejects(job.get({ signal: stop.signal }), { name: "AbortError" });
  assert.equal(proxy.count(/./), 4);
  assert.equal((await job.get()).revision, 0);
});

test("a large stream resumes after each kind of loss, and makes one file", async () => {
  proxy.spoil(/^POST .*uploads/, loseRequest, loseAnswer);
  proxy.spoil(/^PATCH/, loseAnswer, loseRequest, null, loseAnswer);
  proxy.spoil(/^POST .*files/, loseAnswer);
  await job.attach("film", Readable.from([LARGE]), { name: "film.bin" });
  assert.deepEqual(offsets(), [0, 8, 8, 16]);
  assert.deepEqual(await acme.usage(), { files: 1, bytes: LARGE.length });
  assert.ok(LARGE.equals(await job.field("film").read()));
});

test("a Transfer goes on in a later call, but not after its stream has broken", async () => {
  const impatient = tenantWith(0);
  const transfer = new Transfer(Readable.from([LARGE]), { name: "film.bin" });
  proxy.spoil(/^PATCH/, null, loseRequest);
  await assert.rejects(impatient.stage(transfer), { code: "unreachable" });
  assert.equal((await impatient.stage(transfer)).size, LARGE.length);
  assert.deepEqual(offsets(), [0, 8, 8, 16]);

  const breaking = async function* () {
    yield LARGE.subarray(0, 9 * MIB);
    throw new Error("The disk is gone");
  };
  const broken = new Transfer(breaking(), { name: "half.bin" });
  await assert.rejects(job.attach("film", broken), /The disk is gone/);
  await assert.rejects(job.attach("film", broken), /The disk is gone/);
  await broken.cancel();
  assert.equal((await acme.usage()).bytes, LARGE.length);
});

test("an aborted upload leaves nothing, and a refusal arrives while bytes are still going out", async () => {
  const direct = new Client(server.url, server.key).tenant(name);
  const stop = new AbortController();
  const source = Readable.from([LARGE, LARGE]);
  const onProgress = (sent) => sent > 9 * MIB && stop.abort();
  const sending = direct.area("p1").upload(source, { name: "a.bin", onProgress, signal: stop.signal });
  await assert.rejects(sending, { name: "AbortError" });
  assert.deepEqual([(await direct.usage()).bytes, source.destroyed], [0, true]);

  await direct.configure({ "files.max_bytes": MIB });
  const upload = (size) => direct.area("p1").upload(LARGE.subarray(0, size), { name: "b.bin" });
  for (const size of [8 * MIB, 17 * MIB]) await assert.rejects(upload(size), { code: "file_too_large" });
  assert.equal((await upload(MIB)).file.size, MIB);
});

test("a download that is cut starts again or fails, and is never taken for the whole", async () => {
  await job.attach("cv", text("cv.txt"));
  const directory = mkdtempSync(join(server.failpoints, "..", "downloads"));
  const path = join(directory, "cv.txt");
  const held = () => readdirSync(directory).map((file) => readFileSync(join(directory, file), "utf8"));
  writeFileSync(path, "earlier");
  proxy.spoil(/content/, cutAnswer, cutAnswer, cutAnswer, null, cutAnswer);
  await assert.rejects(job.field("cv").download(new WritableStream()), { code: "unreachable" });
  await assert.rejects(tenantWith(0).record("job", 42).field("cv").download(path), { code: "unreachable" });
  assert.deepEqual(held(), ["earlier"]);
  await job.field("cv").download(path);
  assert.deepEqual(held(), ["cv.txt"]);
  assert.equal(Buffer.from(await job.field("cv").read()).toString(), "cv.txt");
});
