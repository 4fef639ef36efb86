// Runs the console's tests in a real browser, against each kind of deployment.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { after, afterEach, before, describe } from "node:test";
import { startProxy } from "../proxy.js";
import { launchBrowser, seriousViolations, startServer } from "../support.js";

const { ATTACHE_TEST_POSTGRES: postgres, ATTACHE_TEST_S3: s3 } = process.env;
const FLAGS = ["--job-interval", "0", "--webhook-allow", "127.0.0.1"];

/** `home` is the console's address, and `bucket` a proxy before the store, if that is S3. */
export let server, home, bucket, page;
let browser;
/** What no test may cause: an uncaught error, a CSP violation, a request that goes elsewhere. */
const faults = [];

export function sql(url, command) {
  execFileSync("psql", ["--quiet", "--no-psqlrc", "--command", command, url]);
}

async function startLocal() {
  server = await startServer({ flags: FLAGS });
  [home, bucket] = [server.url, null];
  return server.stop;
}

async function startBehindPrefix() {
  const name = `console${randomBytes(8).toString("hex")}`;
  sql(postgres, `CREATE DATABASE ${name}`);
  const front = await startProxy(null, "/attachments");
  [home, bucket] = [front.url, await startProxy(s3)];
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: bucket.url,
    AWS_ACCESS_KEY_ID: "attache",
    AWS_SECRET_ACCESS_KEY: "attache-secret",
  });
  const places = ["--database", `${postgres}/${name}`, "--store", `s3://attache/${name}`];
  server = await startServer({ flags: [...FLAGS, ...places, "--public-url", home] });
  server.database = places[1];
  front.leadTo(server.url);
  return () => Promise.all([server.stop(), front.close(), bucket.close()]);
}

async function newPage() {
  const context = await browser.newContext({ reducedMotion: "reduce", timezoneId: "Europe/Berlin" });
  context.setDefaultTimeout(15_000);
  context.on("request", (request) => {
    const url = request.url();
    if (url.startsWith("http") && !url.startsWith(`${home}/`)) faults.push(`request to ${url}`);
  });
  const fresh = await context.newPage();
  fresh.on("pageerror", (error) => faults.push(error.stack));
  await fresh.exposeFunction("reportViolation", (what) => faults.push(`CSP violation: ${what}`));
  await fresh.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      window.reportViolation(`${event.violatedDirective} in ${event.sourceFile}`),
    ),
  );
  return fresh;
}

/**
 * Each group defines some tests. It gets the options `once`, for a test that no database, store or prefix
 * bears on, and `withServices`, for one that needs SQL or a bucket.
 */
export function onEachDeployment(...groups) {
  const deployments = [
    ["on SQLite and a directory", startLocal, false],
    ["on PostgreSQL and S3 behind a path prefix", startBehindPrefix, !s3 && "needs scripts/with-services"],
  ];
  describe("the console", () => {
    after(() => browser?.close());
    for (const [name, start, skip] of deployments) {
      describe(name, { skip }, () => {
        let stop;
        before(async () => {
          [browser, stop] = await Promise.all([browser ?? launchBrowser(), start()]);
          page = await newPage();
        });
        afterEach(async () => {
          await page.unrouteAll({ behavior: "ignoreErrors" });
          assert.deepEqual(faults.splice(0), []);
        });
        after(async () => {
          await page?.context().close();
          await stop?.();
        });
        const isLocal = start === startLocal;
        const options = { isLocal, once: { skip: !isLocal }, withServices: { skip: isLocal } };
        for (const defineTests of groups) defineTests(options);
      });
    }
  });
}

/** Gives the test a page of its own, whose time it can move on. */
export async function useClock(t) {
  const shared = page;
  page = await newPage();
  await page.clock.install();
  t.after(async () => {
    await page.context().close();
    page = shared;
  });
}

export const button = (name, within = page) => within.getByRole("button", { name, exact: true });
export const link = (name) => page.getByRole("link", { name, exact: true });
export const input = (name) => page.getByRole("textbox", { name, exact: true });
export const heading = (name) => page.getByRole("heading", { name, exact: true });
export const dialog = () => page.getByRole("dialog");
export const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const gone = (text) => page.getByText(text).first().waitFor({ state: "detached" });
export const names = async (path) => (await server.call("GET", path)).items.map(({ name }) => name);
export const titles = () => page.locator(".rows .title").allTextContents();
/** Coming back to the tab reads at once, which spares the wait for the next reading. */
export const lookAgain = () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

export async function signInWith(key) {
  await page.getByLabel("Admin key").fill(key);
  await page.keyboard.press("Enter");
}

/** Shows a screen anew, signed in. */
export async function open(screen, params = {}) {
  const address = `${home}/#/${screen}?${new URLSearchParams(params)}`;
  if (page.url().startsWith(home)) {
    // At once, so that nothing of the last screen is left to be found.
    await page.evaluate((url) => {
      history.pushState(null, "", url);
      dispatchEvent(new HashChangeEvent("hashchange"));
    }, address);
  } else await page.goto(address);
  await page.locator("h1").waitFor();
  if (await heading("Sign in").isVisible()) await signInWith(server.key);
  await page.locator(".content h1").waitFor();
}

/** Presses a dialog's button, and waits until that dialog has closed. */
export async function confirm(name) {
  const pressed = await button(name, dialog()).elementHandle();
  await pressed.click();
  await pressed.waitForElementState("hidden");
}

/** Holds back the requests that match, until `release()`. */
export async function holdBack(pattern, method) {
  let release, arrive;
  const released = new Promise((resolve) => (release = resolve));
  const arrived = new Promise((resolve) => (arrive = resolve));
  await page.route(pattern, async (route) => {
    if (route.request().method() === method) {
      arrive();
      await released;
    }
    await route.continue();
  });
  return { arrived, release };
}

/** Checks that the screen fits a phone, and once for both deployments what axe says in light and dark. */
export async function assertAccessible() {
  if (bucket) return;
  for (const [colorScheme, width] of [["dark", 360], ["light", 1280]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    assert.deepEqual(await seriousViolations(page), [], colorScheme);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
}

export async function attach(record, field, name, content = name) {
  const query = new URLSearchParams({ field, name });
  return (await server.call("POST", `${record}/files?${query}`, content)).items[0];
}
