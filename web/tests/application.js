// An application on another origin, with a strict policy, whose page holds the elements.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { after, afterEach, before, beforeEach } from "node:test";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { IN_FIREFOX, launchBrowser, seriousViolations, startServer } from "./support.js";

export const EVERY_RIGHT = ["read", "write", "delete", "purge"];
/** Each test has a page and a tenant of its own. `T` and `area` are paths. */
export let server, page, tenant, T, area;
/** What the application puts in its tokens, or null to refuse, and how often it was asked. */
export const tokens = { grant: null, asked: 0 };
let browser, site, origin, markup, pageErrors;

export const issueToken = () => server.call("POST", `${T}/tokens`, tokens.grant);

async function serveApplication(request, response) {
  if (request.url === "/token") {
    tokens.asked += 1;
    if (!tokens.grant) return response.writeHead(401).end();
    return response.end(JSON.stringify(await issueToken()));
  }
  if (request.url.startsWith("/frameworks/")) {
    const entryPoints = [fileURLToPath(new URL(`.${request.url}`, import.meta.url))];
    const { outputFiles } = await build({ entryPoints, bundle: true, write: false });
    return response.writeHead(200, { "content-type": "text/javascript" }).end(outputFiles[0].text);
  }
  const policy = `default-src 'self' ${server.url}; require-trusted-types-for 'script'`;
  response.writeHead(200, { "content-type": "text/html; charset=utf-8", "content-security-policy": policy });
  response.end(`<!doctype html><html lang="en"><title>An application</title>
    <meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
    <script type="module" src="${server.url}/elements.js"></script><main>${markup}</main>`);
}

before(async () => {
  site = createServer(serveApplication);
  await once(site.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${site.address().port}`;
  server = await startServer({ flags: ["--cors-origin", origin] });
  const fields = { resume: { accept: ["text/plain"], max_files: 1 }, extras: {} };
  await server.call("PUT", "/v1/record-types/job", { fields });
  browser = await launchBrowser();
});

after(async () => {
  await browser?.close();
  await server?.stop();
  site.close();
});

beforeEach(async () => {
  tenant = `t${randomBytes(4).toString("hex")}`;
  T = `/v1/tenants/${tenant}`;
  area = `${T}/areas/p1`;
  tokens.grant = { subject: "u7", scope: ["areas/p1", "records/job/42"], can: EVERY_RIGHT };
  tokens.asked = 0;
  pageErrors = [];
  await openPageIn(browser);
});

export async function openPageIn(browser) {
  page = await browser.newPage();
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => pageErrors.push(error.message));
  // Choosers are caught only while someone listens, and that takes a moment to begin.
  page.on("filechooser", () => {});
  await page.addInitScript(() => {
    window.changes = [];
    document.addEventListener("change", ({ detail }) => window.changes.push(detail));
  });
}

afterEach(async () => {
  await page.close();
  // That is how Firefox reports a request that a test has cut.
  assert.deepEqual(pageErrors.filter((error) => !error.includes("CORS request did not succeed")), []);
});

export async function open(html) {
  markup = html.replaceAll(/<attache-\w+/g, `$& tenant="${tenant}"`);
  await page.goto(origin);
}

export const button = (name) => page.getByRole("button", { name, exact: true });
export const checkbox = (name) => page.getByRole("checkbox", { name: `Select ${name}`, exact: true });
export const see = (text) => page.getByText(text).first().waitFor();
export const textFile = (name, text = name) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
export const assertAccessible = async () => assert.deepEqual(await seriousViolations(page), []);
export const changes = () => page.evaluate(() => window.changes);

/** By key, since two clicks with no time spent in the chooser would be a double click. */
export async function choose(label, files) {
  if (!IN_FIREFOX) {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(label).press("Enter")]);
    return chooser.setFiles(files);
  }
  // Its driver opens an input's chooser only once, so the input is caught as it is clicked.
  await page.evaluate(() => {
    window.clicked = null;
    HTMLInputElement.prototype.click = function () {
      window.clicked = this;
    };
  });
  await button(label).press("Enter");
  await (await page.waitForFunction(() => window.clicked)).asElement().setInputFiles(files);
}

export async function drag(from, to) {
  if (!IN_FIREFOX) return button(from).dragTo(button(to));
  // Its driver starts no native drag.
  const dataTransfer = await page.evaluateHandle(() => new DataTransfer());
  await button(from).dispatchEvent("dragstart", { dataTransfer });
  for (const type of ["dragover", "drop"]) await button(to).dispatchEvent(type, { dataTransfer });
}

export async function downloadBy(label) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(label).click()]);
  return readFileSync(await download.path());
}

export const openArea = () => open(`<attache-area area="p1" token-url="/token"></attache-area>`);

export async function addDocument(name, { path = "", content = name } = {}) {
  const query = new URLSearchParams({ name, path });
  return (await server.call("POST", `${area}/documents?${query}`, content)).items[0];
}

/** Every live entry's path, as the server has it. */
export async function storedPaths(place = area) {
  return (await server.call("GET", `${place}/entries?q=&limit=1000`)).items.map(({ path }) => path).sort();
}

export async function storedFiles(field, job = 42) {
  return (await server.call("GET", `${T}/records/job/${job}`)).fields[field].files.map(({ name }) => name);
}

export async function untilRowsAre(names) {
  await page.waitForFunction((expected) => {
    const rows = document.querySelector("attache-area").shadowRoot.querySelectorAll(".item .name");
    return [...rows].map((row) => row.textContent).join("/") === expected;
  }, names.join("/"));
}

/** Sets properties of the page's first element. */
export function set(properties) {
  const element = page.locator("attache-area, attache-field").first();
  return element.evaluate((it, values) => void Object.assign(it, values), properties);
}

/** Keeps the page's matching requests from the server until `release()`. */
export async function holdBack(method, url) {
  let release, reach;
  const released = new Promise((resolve) => (release = resolve));
  const reached = new Promise((resolve) => (reach = resolve));
  await page.route(url, async (route) => {
    if (route.request().method() === method) await (reach(), released);
    // The page may have cancelled it meanwhile.
    await route.continue().catch(() => {});
  });
  return { reached, release };
}

/** With SCREENSHOTS set to a directory, it also leaves pictures there to look at. */
export async function assertUsable(name) {
  await assertAccessible();
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth));
  if (!process.env.SCREENSHOTS) return;
  const before = page.viewportSize();
  for (const [width, colorScheme] of [[1000, "light"], [1000, "dark"], [360, "dark"], [360, "light"]]) {
    await page.setViewportSize({ width, height: 640 });
    await page.emulateMedia({ colorScheme });
    await assertAccessible();
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${width}-${colorScheme}.png` });
  }
  await page.setViewportSize(before);
}

/** A PNG, 1280 pixels wide. A screenshot would take a style that the page's policy refuses. */
export async function someImage() {
  const url = await page.evaluate(() => {
    return Object.assign(document.createElement("canvas"), { width: 1280, height: 720 }).toDataURL();
  });
  return Buffer.from(url.split(",")[1], "base64");
}
