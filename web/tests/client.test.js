// Every noun of the client, in Node.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { after, before, beforeEach, test } from "node:test";
import { inspect } from "node:util";
import { Client, verifyWebhook } from "../client/node.js";
import { faults, startProxy } from "./proxy.js";
import { startServer } from "./support.js";

const MIB = 1024 * 1024;
const GIF = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");
let server, client, name, acme, job, area;

const text = (name, content = name) => new File([content], name);
const read = async (content) => Buffer.from(await content.read()).toString();
const fetched = async (url) => (await fetch(url)).text();
const names = async (list) => (await list.all()).map(({ name }) => name);

before(async () => {
  server = await startServer({ flags: ["--webhook-allow", "127.0.0.1"] });
  client = new Client(server.url, `${server.key}\n`);
});
after(() => server.stop());
beforeEach(() => {
  name = randomUUID();
  acme = client.tenant(name);
  [job, area] = [acme.record("job", 42), acme.area("p1")];
});

test("a record's files are attached, read, changed and deleted", async () => {
  const record = acme.actingAs("zoë 山").record("job", "a b?#%");
  const file = await record.attach("resume", text("cv & é+1.txt", "Hello"), { metadata: { tag: "new" } });
  assert.deepEqual([file.name, file.uploader, file.metadata], ["cv & é+1.txt", "zoë 山", { tag: "new" }]);
  assert.equal(await read(record.field("resume")), "Hello");
  assert.equal(await new Response(await record.file(file.id).open()).text(), "Hello");
  assert.equal(await fetched(await record.file(file.id).link({ ttl_seconds: 60 })), "Hello");
  assert.equal((await record.file(file.id).update({ name: "cv.txt" })).name, "cv.txt");
  assert.match(await read(record.archive()), /^PK.*resume\/cv\.txt/s);
  assert.match(await fetched(await record.archive().link()), /^PK/);
  const { id, fields } = await record.get({ links: true });
  assert.equal(id, "a b?#%");
  assert.equal(await fetched(client.resolve(fields.resume.files[0].url)), "Hello");

  const copy = await job.attach("resume", { copy: file.id }, { name: "copy.txt" });
  assert.equal((await job.file(copy.id).get()).name, "copy.txt");
  await record.file(file.id).delete();
  await assert.rejects(record.field("resume").read(), { status: 404, code: "not_found" });
  await assert.rejects(record.file(file.id).delete(), { status: 404 });
  assert.deepEqual(await acme.usage(), { files: 1, bytes: 5 });
  await job.delete({ permanent: true });
  assert.deepEqual(await acme.usage(), { files: 0, bytes: 0 });
});

test("a form is staged and saved by the declared rules, and a refusal names its code and field", async () => {
  await client.declare("offer", { photo: { accept: ["image/*"] } });
  const offer = acme.record("offer", 1);
  const refusal = { name: "AttacheError", status: 422, code: "media_type_refused", field: "photo" };
  await assert.rejects(offer.attach("photo", text("a.txt")), refusal);
  await assert.rejects(acme.stage(text("a.txt"), { type: "offer", field: "photo" }), refusal);

  const upload = await acme.stage(GIF, { name: "dot.gif", type: "offer", field: "photo" });
  const { etag } = await offer.get();
  const change = { data: { title: "Roof" }, files: { photo: [{ upload: upload.id }] } };
  assert.equal((await offer.save(change, { ifMatch: etag })).fields.photo.files[0].name, "dot.gif");
  await assert.rejects(offer.save({ data: null }, { ifMatch: etag }), { code: "stale" });
  const thumbnail = offer.field("photo").thumbnail({ width: 96 });
  assert.match(await read(thumbnail), /PNG|JFIF/);
  assert.match(await fetched(await thumbnail.link()), /PNG|JFIF/);

  const unwanted = await acme.stage(text("b.txt"));
  await acme.unstage(unwanted.id);
  await assert.rejects(job.attach("resume", { upload: unwanted.id }), { status: 404 });
});

test("every kind of source arrives whole, on either side of the size where tus begins", async () => {
  const path = join(server.failpoints, "..", "from-disk.bin");
  const kinds = [
    (bytes) => bytes,
    (bytes) => new Uint8Array(bytes).buffer,
    (bytes) => new Blob([bytes]),
    (bytes) => new Blob([bytes]).stream(),
    (bytes) => Readable.from([bytes.subarray(0, 3), bytes.subarray(3)]),
  ];
  const cases = [0, 5].flatMap((size) => kinds.map((kind) => [size, kind]));
  cases.push([8 * MIB, kinds[4]], [8 * MIB + 1, kinds[0]], [8 * MIB + 1, kinds[2]], [16 * MIB, kinds[3]]);
  for (const [size, kind] of cases) {
    const bytes = randomBytes(size);
    const progress = [[0, 0]];
    const onProgress = (...report) => progress.push(report);
    const file = await job.attach("any", kind(bytes), { name: "é.bin", metadata: { size }, onProgress });
    assert.deepEqual([file.name, file.metadata, progress.at(-1)], ["é.bin", { size }, [size, size]]);
    assert.ok(bytes.equals(await job.file(file.id).read()), `${size} ${kind}`);
  }
  writeFileSync(path, "On disk");
  const stream = createReadStream(path);
  const file = await job.attach("disk", stream);
  await assert.rejects(job.attach("disk", stream), /has been read/);
  assert.equal(file.name, "from-disk.bin");
  await job.field("disk").download(`${path}.back`);
  assert.equal(readFileSync(`${path}.back`, "utf8"), "On disk");
  await assert.rejects(job.attach("disk", path), /createReadStream/);
  await assert.rejects(job.attach("disk", Buffer.alloc(9 * MIB)), /no name/);
  await assert.rejects(job.attach("disk", createReadStream(`${path}.absent`)), { code: "ENOENT" });
  await assert.rejects(job.field("disk").download(join(path, "x")), { code: "ENOTDIR" });
});

test("an area has folders, versions, batches and a bin", async () => {
  await acme.configure({ "files.versions_kept": 5 });
  assert.equal((await acme.settings()).find(({ key }) => key === "files.versions_kept").value, 5);
  const plan = await area.upload(text("plan #1.txt", "first"), { path: "a/b", metadata: { state: "draft" } });
  await assert.rejects(area.upload(text("plan #1.txt"), { path: "a/b", on_conflict: "fail" }), {
    code: "name_taken",
    existingId: plan.id,
  });
  assert.equal((await area.at("a/b/plan #1.txt")).id, plan.id);
  assert.deepEqual(await names(area.entries({ recursive: true, metadata: { state: "draft" } })), [plan.name]);

  const entry = area.entry(plan.id);
  assert.equal((await entry.replace(Buffer.from("second"))).version, 2);
  assert.equal(await read(entry.version(1)), "first");
  await entry.version(1).restore();
  await entry.version(2).delete({ permanent: true });
  assert.deepEqual((await entry.versions().all()).map(({ number }) => number), [3, 1]);
  await entry.update({ name: "plan.txt", parent: null });
  assert.deepEqual([(await entry.get()).ancestors, await read(entry)], [[], "first"]);

  const folder = await area.createFolder("copies");
  const [copy] = await area.batch("copy", [plan.id], { parent: folder.id });
  assert.match(await read(area.archive([folder.id])), /copies\/plan\.txt/);
  assert.doesNotMatch(await fetched(await area.archive([plan.id]).link()), /copies/);
  await entry.delete();
  await area.batch("bin", [copy.id]);
  assert.equal((await area.restore(copy.id, { parent: null })).parent, null);
  await area.entry(folder.id).delete();
  await area.purge(plan.id);
  assert.deepEqual(await names(area.bin()), ["copies"]);
  await area.emptyBin();
  assert.deepEqual([await names(area.bin()), await names(area.entries())], [[], ["a", "plan.txt"]]);
  assert.deepEqual([await names(acme.areas()), (await area.get()).usage.files], [["p1"], 1]);
  await area.delete({ permanent: true });
  assert.deepEqual(await names(acme.areas()), []);
});

test("lists and the feed walk their pages, and a cursor goes on where it stopped", async () => {
  const files = [];
  for (const id of [1, 2, 3]) files.push(await acme.record("job", id).attach("cv", text(`${id}.txt`)));
  const ids = async (query) => (await acme.records("job", query).all()).map(({ id }) => id);
  assert.deepEqual(await ids({ limit: 2 }), ["1", "2", "3"]);
  assert.deepEqual([await ids({ id: [1, 3] }), await ids({ id: [] })], [["1", "3"], []]);
  assert.deepEqual((await names(acme.files({ limit: 1 }))).sort(), ["1.txt", "2.txt", "3.txt"]);
  assert.equal(await read(acme.file(files[0].id)), "1.txt");
  assert.equal((await acme.file(files[0].id).get()).holder, "records/job/1");
  const links = await acme.links([...Array.from({ length: 1000 }, () => randomUUID()), files[1].id]);
  assert.deepEqual([links[0].error, await fetched(links[1000].url)], ["not_found", "2.txt"]);

  const stop = new AbortController();
  const feed = acme.events({ limit: 2, follow: true, signal: stop.signal });
  const seen = [];
  const following = async () => {
    for await (const event of feed) {
      if (seen.push(event.file.name) === 3) await job.attach("cv", text("4.txt"));
      if (seen.length === 4) stop.abort();
    }
  };
  await assert.rejects(following, { name: "AbortError" });
  assert.deepEqual(seen, ["1.txt", "2.txt", "3.txt", "4.txt"]);
  for await (const event of acme.events({ after: feed.cursor })) assert.fail(`${event.type} came again.`);
  const newest = [];
  for await (const event of client.events({ order: "newest", limit: 3 })) {
    if (event.tenant === name) newest.push(event.file.name);
    if (newest.length === 4) break;
  }
  assert.deepEqual(newest, seen.reverse());
});

test("tokens are renewed and revoked, and shares and holds are kept", async () => {
  const file = await job.attach("cv", text("cv.txt"));
  const grant = { subject: "u7", scope: ["records/job/42"], can: ["read"] };
  let { token } = await acme.token(grant);
  const fixed = new Client(server.url, token).tenant(name);
  const renewing = new Client(server.url, async (refused) => {
    return refused ? ({ token } = await acme.token(grant)).token : token;
  });
  await assert.rejects(acme.revokeTokens({ subject: undefined }), TypeError);
  assert.equal((await fixed.caller()).subject, "u7");
  await acme.revokeTokens({ subject: "u7" });
  await assert.rejects(fixed.caller(), { status: 401 });
  assert.equal(await read(renewing.tenant(name).record("job", 42).field("cv")), "cv.txt");

  const share = await acme.shares.create({ scope: "records/job/42", can: ["read"] });
  assert.match(await fetched(share.url), /Shared with you/);
  await acme.shares.update(share.id, { label: "For review" });
  await acme.revokeTokens({ everyone: true });
  const { label, state } = await acme.shares.get(share.id);
  assert.deepEqual([label, state, (await acme.shares.list().all()).length], ["For review", "revoked", 1]);
  await acme.shares.delete(share.id);
  assert.deepEqual(await acme.shares.list().all(), []);

  await acme.holds.place("case-7", { reason: "A claim" });
  assert.equal((await acme.holds.get("case-7")).reason, "A claim");
  assert.deepEqual(await names(acme.holds.list()), ["case-7"]);
  await assert.rejects(job.file(file.id).delete({ permanent: true }), { code: "held" });
  await acme.holds.lift("case-7");
  await job.file(file.id).delete({ permanent: true });
});

test("a webhook is verified, also while its secret changes, and a forged or old one is not", async (t) => {
  const received = [];
  const endpoint = createServer(async (request, response) => {
    received.push([await buffer(request), request.headers]);
    response.end();
  });
  await once(endpoint.listen(0, "127.0.0.1"), "listening");
  t.after(() => endpoint.close().closeAllConnections());
  const { id, secret } = await acme.webhooks.create({ url: `http://127.0.0.1:${endpoint.address().port}/` });
  const renewed = await acme.webhooks.rotateSecret(id);
  assert.ok((await acme.webhooks.test(id)).delivered);
  const [[body, headers]] = received;
  assert.equal((await verifyWebhook(secret, body, headers)).type, "webhook.test");
  assert.equal((await verifyWebhook(renewed.secret, `${body}`, new Headers(headers))).tenant, name);

  const signedAgo = (seconds) => {
    const time = Math.round(Date.now() / 1000) - seconds;
    const hmac = createHmac("sha256", Buffer.from(secret.slice(6), "base64")).update(`a.${time}.${body}`);
    const signature = `v1,${hmac.digest("base64")}`;
    return { "Webhook-Id": "a", "Webhook-Timestamp": time, "Webhook-Signature": signature };
  };
  await verifyWebhook(secret, body, signedAgo(200));
  const forgeries = [
    [`whsec_${randomBytes(24).toString("base64")}`, body, headers],
    [secret, `${body} `, headers],
    [secret, body, { ...headers, "webhook-signature": "v1,*" }],
    [secret, body, {}],
    [secret, body, signedAgo(400)],
    [secret, body, signedAgo(-400)],
  ];
  for (const it of forgeries) await assert.rejects(verifyWebhook(...it), { code: "invalid_signature" });

  assert.equal((await acme.webhooks.replay(id)).queued, 0);
  await acme.webhooks.update(id, { enabled: false });
  assert.equal((await acme.webhooks.get(id)).enabled, false);
  assert.deepEqual([(await acme.webhooks.list().all()).length, await client.webhooks.list().all()], [1, []]);
  await acme.webhooks.delete(id);
  assert.deepEqual(await acme.webhooks.list().all(), []);
});

test("a slip in an argument never widens a request, and the key stays private", async () => {
  for (const id of ["..", ".", "", undefined, { id: 1 }]) {
    assert.throws(() => area.entry(id), { code: "invalid_name" });
  }
  assert.equal((await acme.record("job", "...").get()).id, "...");
  assert.throws(() => area.archive([]), TypeError);
  assert.throws(() => acme.actingAs(undefined), TypeError);
  await assert.rejects(client.request("GET", "http://127.0.0.1:1/v1/tenants"), TypeError);
  assert.equal((await client.request("GET", "/v1/tenants", { query: { limit: 1 } })).items.length, 1);
  assert.ok(!inspect([client, acme, job], { depth: null }).includes(server.key));
});

const postgres = process.env.ATTACHE_TEST_POSTGRES;
const skip = !postgres && "needs scripts/with-services";
test("a file is prepared for a tracked column, once", { skip }, async (t) => {
  const database = `client${randomBytes(8).toString("hex")}`;
  const sql = (url, command) => execFileSync("psql", ["--quiet", "--no-psqlrc", "--command", command, url]);
  const url = `${postgres}/${database}`;
  sql(postgres, `CREATE DATABASE ${database}`);
  const own = await startServer({ flags: ["--database", url] });
  t.after(own.stop);
  sql(url, `CREATE TABLE invoices (id int PRIMARY KEY, pdf uuid);
    SELECT attache.track('invoices', 'pdf', tenant => 'acme')`);
  const proxy = await startProxy(own.url);
  t.after(proxy.close);
  proxy.spoil(/prepared/, faults.loseAnswer);
  const tenant = new Client(proxy.url, own.key).tenant("acme");
  const file = await tenant.prepare("invoices", "pdf", text("march.txt"));
  sql(url, `INSERT INTO invoices VALUES (7, '${file.id}')`);
  assert.equal(await read(tenant.record("invoices", 7).field("pdf")), "march.txt");
  assert.deepEqual([proxy.count(/prepared/), await names(tenant.files())], [2, ["march.txt"]]);
});
