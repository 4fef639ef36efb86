// The client and Uppy in an application's page, on another origin, with a scoped token.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { T, issueToken, open, page, server } from "./application.js";

const MIB = 1024 * 1024;

async function setting() {
  await open("");
  return { url: server.url, tenant: T.split("/").at(-1), token: (await issueToken()).token, MIB };
}

test("the client uploads with progress, retries, aborts and streams back", async () => {
  let answers = 0;
  await page.route(/\/files\?field=extras/, async (route) => {
    if (++answers > 1) return route.continue();
    await route.fetch();
    return route.abort();
  });
  const outcome = await page.evaluate(async ({ url, tenant, token, MIB }) => {
    const { Client } = await import(`${url}/client/index.js`);
    const acme = new Client(url, token).tenant(tenant);
    const [job, area] = [acme.record("job", 42), acme.area("p1")];
    await job.attach("extras", new File(["Hello"], "a.txt"));
    const refusal = await job.attach("other", new File(["Hello"], "a.txt")).catch((error) => error);

    const large = new Blob(["0123456789abcdef".repeat((9 * MIB) / 16)]);
    let progress;
    const onProgress = (...report) => (progress = report);
    const { id } = await area.upload(large.stream(), { name: "large.txt", onProgress });
    const back = await new Response(await area.entry(id).open()).text();

    const stop = new AbortController();
    const stopping = { name: "never.txt", signal: stop.signal, onProgress: () => stop.abort() };
    const aborted = await area.upload(large, stopping).catch((error) => error.name);
    return {
      small: new TextDecoder().decode(await job.field("extras").read()),
      attached: (await job.get()).fields.extras.count,
      refusal: [refusal.status, refusal.code, refusal.field],
      isWhole: back === (await large.text()),
      entries: (await area.entries().all()).map(({ name }) => name),
      progress,
      aborted,
    };
  }, await setting());
  assert.deepEqual(outcome, {
    small: "Hello",
    attached: 1,
    refusal: [422, "unknown_field", "other"],
    isWhole: true,
    entries: ["large.txt"],
    progress: [9 * MIB, 9 * MIB],
    aborted: "AbortError",
  });
  assert.equal(answers, 2);
});

test("Uppy uploads with its defaults and with parallelUploads", async () => {
  const given = await setting();
  const contents = `import Uppy from "@uppy/core"; import Tus from "@uppy/tus"; window.libs = { Uppy, Tus };`;
  const stdin = { contents, resolveDir: fileURLToPath(new URL("..", import.meta.url)) };
  await page.evaluate((await build({ stdin, bundle: true, write: false })).outputFiles[0].text);
  let parts = 0;
  page.on("request", (request) => {
    if (request.method() === "POST" && request.headers()["upload-concat"] === "partial") parts += 1;
  });
  const content = Array.from({ length: 100_000 }, (_, line) => line).join("\n");
  for (const options of [{}, { parallelUploads: 3 }]) {
    const upload = await page.evaluate(async ({ url, tenant, token, options, content }) => {
      const uppy = new window.libs.Uppy().use(window.libs.Tus, {
        endpoint: `${url}/v1/tenants/${tenant}/uploads`,
        headers: { Authorization: `Bearer ${token}` },
        ...options,
      });
      uppy.addFile(new File([content], "première.txt", { type: "text/plain" }));
      const { successful, failed } = await uppy.upload();
      if (failed.length > 0) throw new Error(failed[0].error);
      return successful[0].uploadURL.split("/").pop();
    }, { ...given, options, content });

    const headers = { authorization: `Bearer ${given.token}` };
    const body = JSON.stringify({ files: { resume: [{ upload }] } });
    const record = `${server.url}${T}/records/job/42`;
    const { fields } = await (await fetch(record, { method: "PATCH", headers, body })).json();
    assert.equal(fields.resume.files[0].name, "première.txt");
    assert.equal(await (await fetch(`${record}/fields/resume/content`, { headers })).text(), content);
    assert.equal(parts, options.parallelUploads ?? 0);
  }
});
