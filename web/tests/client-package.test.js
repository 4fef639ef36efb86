// The client as a user gets it: packed, installed in a project outside the checkout, and used as the manual
// and the example show. Also a client that is generated from /openapi.json.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { Client } from "../client/node.js";
import { freePort, launchBrowser, startServer } from "./support.js";

const repository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const textFile = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
const project = mkdtempSync(join(tmpdir(), "attache-project-"));
const site = createServer(serveSite);
let server, browser, env, siteOrigin, exampleOrigin, html;

function blocks(guide, language) {
  const text = readFileSync(repository(`docs/${guide}.md`), "utf8");
  const pasted = text.replaceAll("http://127.0.0.1:7070", server.url);
  return pasted.split(`\`\`\`${language}\n`).slice(1).map((rest) => rest.split("```")[0]);
}

/** The application that the manual's pages assume. */
async function serveSite(request, response) {
  if (request.url === "/attache-token") {
    const grant = { subject: "u7", scope: ["areas/p1", "records/job/42"], can: ["read", "write", "delete"] };
    response.end(JSON.stringify(await server.call("POST", "/v1/tenants/acme/tokens", grant)));
  } else if (request.url === "/bundle.js") {
    const stdin = { contents: `export * from "@attache/client"`, resolveDir: project };
    const { outputFiles } = await build({ stdin, bundle: true, write: false, format: "esm" });
    response.writeHead(200, { "content-type": "text/javascript" }).end(outputFiles[0].text);
  } else {
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(html);
  }
}

async function visit(markup) {
  html = markup;
  const page = await browser.newPage();
  await page.goto(siteOrigin);
  return page;
}

async function choose(page, name, file) {
  const button = page.getByRole("button", { name, exact: true });
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button.click()]);
  await chooser.setFiles(file);
}

async function run(command, args, cwd = project) {
  const { stdout } = await promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    assert.fail(error.message + error.stdout);
  });
  return stdout;
}

before(async () => {
  await once(site.listen(0, "127.0.0.1"), "listening");
  const PORT = await freePort();
  [siteOrigin, exampleOrigin] = [site.address().port, PORT].map((port) => `http://127.0.0.1:${port}`);
  const origins = ["--cors-origin", siteOrigin, "--cors-origin", exampleOrigin];
  server = await startServer({ flags: [...origins, "--webhook-allow", "127.0.0.1"] });
  browser = await launchBrowser();
  // Without the variables of `npm test`, which would send each npm below back to `web`.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("npm_"));
  const PATH = repository("web/node_modules/.bin") + delimiter + process.env.PATH;
  env = { ...Object.fromEntries(inherited), PATH, PORT, ATTACHE_URL: server.url, ATTACHE_KEY: server.key };

  await run("npm", ["pack", "--pack-destination", project], repository("clients/js"));
  const [tarball] = readdirSync(project);
  writeFileSync(join(project, "package.json"), `{"type": "module"}`);
  await run("npm", ["install", "--offline", "--no-audit", `./${tarball}`]);
  for (const name of ["@types", "express"]) {
    symlinkSync(repository(`web/node_modules/${name}`), join(project, "node_modules", name));
  }
});

after(async () => {
  await browser?.close();
  await server?.stop();
  site.close();
  rmSync(project, { recursive: true });
});

test("it type-checks in a strict TypeScript project, and runs there", async () => {
  cpSync(repository("web/tests/typed/packed.ts"), join(project, "packed.ts"));
  const strict = ["--strict", "--noUncheckedIndexedAccess", "--skipDefaultLibCheck"];
  await run("tsc", [...strict, "--module", "nodenext", "--lib", "es2023", "--types", "node", "packed.ts"]);
  await run("node", ["packed.js"]);
  assert.equal((await server.call("GET", "/v1/tenants/typed")).usage.files, 2);
});

test("a client that is generated from /openapi.json uploads and downloads unedited", async () => {
  await run("openapi-ts", ["--input", `${server.url}/openapi.json`, "--output", "generated"]);
  cpSync(repository("web/tests/typed/generated.ts"), join(project, "use.ts"));
  const modules = ["--module", "preserve", "--target", "es2023", "--types", "node"];
  await run("tsc", ["--strict", "--noEmit", "--skipLibCheck", ...modules, "use.ts"]);
  await run("esbuild", ["use.ts", "--bundle", "--platform=node", "--format=esm", "--outfile=use.js"]);
  await run("node", ["use.js"]);
  const { fields } = await server.call("GET", "/v1/tenants/generated/records/scan/1");
  assert.equal(fields.file.count, 3);
});

test("the manual's programs print what their comments say", async () => {
  const programs = blocks("javascript", "js");
  assert.notEqual(programs.length, 0);
  for (const program of programs) {
    writeFileSync(join(project, "pasted.mjs"), program);
    const promised = [...program.matchAll(/console\.log.* \/\/ (.*\n)/g)].map(([, line]) => line);
    assert.equal(await run("node", ["pasted.mjs"]), promised.join(""));
  }
});

test("the manual's page uploads a file, with the server's client and with the packed one", async () => {
  const [pasted] = blocks("javascript", "html");
  const bundled = pasted.replace(`${server.url}/client/index.js`, "/bundle.js");
  assert.notEqual(bundled, pasted);
  for (const [name, markup] of Object.entries({ "pasted.txt": pasted, "bundled.txt": bundled })) {
    const page = await visit(markup);
    await page.getByLabel("File").setInputFiles(textFile(name, "Hello"));
    await page.getByText(`Saved ${name}`).waitFor();
    assert.equal(await page.locator("progress").evaluate((bar) => bar.value), 1);
    await page.close();
  }
});

test("the manual's elements save a file, and stage one for a form", async () => {
  await server.call("PUT", "/v1/record-types/job", { fields: { resume: { max_files: 1 }, photos: {} } });
  const [direct, form] = blocks("elements", "html");
  let page = await visit(direct);
  await choose(page, "Choose a file", textFile("letter.txt", "Hello"));
  await page.getByRole("button", { name: "Download letter.txt" }).waitFor();
  await choose(page, "Upload", textFile("plan.txt", "Hello"));
  await page.getByText("Uploaded 1 file.").waitFor();
  const photo = { name: "roof.png", mimeType: "image/png", buffer: await page.screenshot() };
  await page.close();

  page = await visit(form);
  await choose(page, "Choose files", photo);
  await page.getByRole("button", { name: "Remove roof.png" }).waitFor();
  const upload = await page.locator("form").evaluate((it) => new FormData(it).get("photos"));
  const job = new Client(server.url, server.key).tenant("acme").actingAs("u7").record("job", 42);
  const { fields } = await job.save({ files: { photos: [{ upload }] } });
  assert.deepEqual([fields.resume.files[0].name, fields.photos.files[0].name], ["letter.txt", "roof.png"]);
  await page.close();
});

test("the example saves a form, shares a folder and gets webhooks", { timeout: 120_000 }, async (t) => {
  for (const file of ["app.js", "page.js"]) cpSync(repository(`examples/node/${file}`), join(project, file));
  const app = spawn("node", ["app.js"], { cwd: project, env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => app.kill());
  const [greeting] = await Promise.race([once(app.stdout, "data"), once(app, "exit")]);
  assert.equal(String(greeting), `Open ${exampleOrigin}\n`);
  await server.call("POST", "/v1/tenants/acme/areas/people/documents?name=private.txt&path=u8", "Not yours");
  const page = await browser.newPage();
  const button = (name) => page.getByRole("button", { name, exact: true });
  const submit = (name) => Promise.all([page.waitForEvent("load"), button(name).click()]);
  const saved = async () => {
    const { data, fields } = await server.call("GET", "/v1/tenants/acme/records/application/u7");
    return [data.title, ...fields.resume.files.map(({ name }) => name)];
  };

  await page.goto(exampleOrigin);
  await choose(page, "Choose a file", textFile(`<b>"cv".txt`, "Ten years"));
  await button(`Remove <b>"cv".txt`).waitFor();
  for (const title of ["Roofer", `"><Tiler`]) {
    await page.getByLabel("Position").fill(title);
    await submit("Save");
    assert.deepEqual(await saved(), [title, `<b>"cv".txt`]);
  }
  await choose(page, "Upload", textFile("notes.txt", "Notes"));
  await page.getByText("Uploaded 1 file.").waitFor();
  await submit("Share this folder");
  await page.getByRole("link", { name: "A link that lasts a week" }).click();
  await page.getByText("notes.txt").waitFor();
  assert.equal(await page.getByText(/u8|private/).count(), 0);

  const post = async (path, body) => (await fetch(exampleOrigin + path, { method: "POST", body })).status;
  assert.equal(await post("/webhook", "{}"), 401);
  assert.equal(await post("/application", new URLSearchParams({ title: "x", resume: "unknown" })), 422);
  const heard = (text) => page.getByText(`u7 added ${text}`).isVisible();
  do await page.goto(exampleOrigin);
  while (!t.signal.aborted && !((await heard(`<b>"cv".txt`)) && (await heard("notes.txt"))));
});
