// Compiled strictly against a client that @hey-api/openapi-ts has made, and then run.
import assert from "node:assert/strict";
import { client } from "./generated/client.gen.js";
import { attachFiles, downloadRecordFile, saveRecord } from "./generated/index.js";

client.setConfig({ baseUrl: process.env.ATTACHE_URL, auth: process.env.ATTACHE_KEY, throwOnError: true });
const path = { tenant: "generated", type: "scan", id: "1" };
const bytes = Uint8Array.from({ length: 256 }, (_, byte) => byte);

const multipart = await attachFiles({ path, body: { file: [new File([bytes], "form.bin")] } });
// The generator types one kind of body for each route, and that is the form.
const body = new Blob([bytes]) as never;
const raw = await attachFiles({ path, query: { name: "raw.bin" }, body, bodySerializer: null });
const copied = await attachFiles({ path, query: { copy: raw.data!.items[0]!.id } });

const files = [multipart, raw, copied].flatMap(({ data }) => data!.items);
assert.deepEqual(files.map(({ name }) => name), ["form.bin", "raw.bin", "raw.bin"]);
for (const { id } of files) {
  const { data } = await downloadRecordFile({ path: { ...path, file: id }, parseAs: "blob" });
  assert.ok(data instanceof Blob);
  assert.deepEqual(new Uint8Array(await data.arrayBuffer()), bytes);
}
const saved = await saveRecord({ path, body: { data: { title: "Roof" } } });
assert.equal(saved.data!.data!.title, "Roof");
