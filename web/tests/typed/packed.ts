// Compiled strictly against the packed client, and then run.
import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import type { IncomingHttpHeaders } from "node:http";
import { AttacheError, Client, verifyWebhook } from "@attache/client";
import type { EntryData, FileData, Tenant } from "@attache/client";

const acme: Tenant = new Client(process.env.ATTACHE_URL!, process.env.ATTACHE_KEY!).tenant("typed");
const job = acme.actingAs("u7").record("job", 42);
const file: FileData = await job.attach("source", createReadStream("package.json"), {
  onProgress: (sent, total) => assert.ok(sent <= (total ?? Infinity)),
});
const bytes: Uint8Array = await job.file(file.id).read();
assert.equal(bytes.length, file.size);

await acme.area("p1").upload(Buffer.from("Tiles"), { name: "roof.txt", on_conflict: "replace" });
const entries: EntryData[] = await acme.area("p1").entries({ sort: "-size" }).all();
assert.equal((await acme.area("p1").entry(entries[0]!.id).update({ name: "plan.txt" })).version, 1);
for await (const event of acme.events()) assert.equal(event.tenant, "typed");

const headers: IncomingHttpHeaders = {};
await assert.rejects(verifyWebhook("whsec_", Buffer.from("{}"), headers), AttacheError);

export async function mistakes() {
  // @ts-expect-error A path is no source.
  await job.attach("resume", "cv.pdf");
  // @ts-expect-error There is no such right.
  await acme.token({ subject: "u7", scope: ["areas"], can: ["everything"] });
  // @ts-expect-error Answers keep the API's names.
  (await job.file(file.id).get()).mediaType;
  // @ts-expect-error A folder has no file.
  for await (const entry of acme.area("p1").entries()) entry.file.size;
  // @ts-expect-error A share has no such member.
  (await acme.shares.get("id")).secret;
}
