// The console in a real browser, against a real server.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { launchBrowser, seriousViolations, startServer } from "./support.js";

const HOSTILE = `<img src=x onerror="localStorage.ran=1">&amp;'?#%`;
const SCRIPT = "<script>localStorage.ran = 1</script>";

let server, browser, context, page;
/** What no test may cause: an uncaught error, a CSP violation, a request to another host. */
const faults = [];

before(async () => {
  server = await startServer({ flags: ["--job-interval", "0"] });
  browser = await launchBrowser();
  context = await browser.newContext({ reducedMotion: "reduce" });
  context.setDefaultTimeout(15_000);
  context.on("request", (request) => {
    const { protocol, origin } = new URL(request.url());
    if (protocol.startsWith("http") && origin !== server.url) faults.push(`request to ${origin}`);
  });
  page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.stack));
  await page.exposeFunction("reportViolation", (what) => faults.push(`CSP violation: ${what}`));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      window.reportViolation(`${event.violatedDirective} in ${event.sourceFile}`),
    ),
  );
});

afterEach(() => assert.deepEqual(faults.splice(0), []));

after(async () => {
  await browser?.close();
  await server?.stop();
});

const button = (name) => page.getByRole("button", { name, exact: true });
const link = (name) => page.getByRole("link", { name, exact: true });
const input = (name) => page.getByRole("textbox", { name, exact: true });
const heading = (name) => page.getByRole("heading", { name, exact: true });
const row = (name) => page.getByRole("checkbox", { name: `Select ${name}`, exact: true });
const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
const names = async (path) => (await server.call("GET", path)).items.map(({ name }) => name);

async function signInWith(key) {
  await page.getByLabel("Admin key").fill(key);
  await page.keyboard.press("Enter");
}

/** Loads a screen afresh, signed in. */
async function open(screen, params = {}) {
  await page.goto("about:blank");
  await page.goto(`${server.url}/#/${screen}?${new URLSearchParams(params)}`);
  await page.locator("h1").waitFor();
  if (await heading("Sign in").isVisible()) await signInWith(server.key);
  await page.locator(".content h1").waitFor();
}

/** Checks what is on screen with axe, in light and in dark, and that it fits a phone. */
async function assertAccessible() {
  for (const [colorScheme, width] of [["dark", 360], ["light", 1280]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    assert.deepEqual(await seriousViolations(page), [], colorScheme);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
}

async function attach(record, field, name, content = name) {
  const query = new URLSearchParams({ field, name });
  return (await server.call("POST", `${record}/files?${query}`, content)).items[0];
}

test("the printed link signs in once, and leaves its code nowhere", async () => {
  await page.goto(server.signInLink);
  await heading("Welcome to Attaché").waitFor();
  assert.equal(page.url(), `${server.url}/#/files`);
  await assertAccessible();
  await page.reload();
  await heading("Welcome to Attaché").waitFor();
  assert.deepEqual(await context.storageState(), { cookies: [], origins: [] });

  await button("Sign out").click();
  await heading("Sign in").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  await page.goto(server.signInLink);
  await see("This link has been used");
  assert.doesNotMatch(page.url(), /signin/);
});

test("the admin key signs in, and no other does", async () => {
  await open("health");
  await button("Sign out").click();
  await signInWith("not-the-key-of-this-server");
  await see("This is not the admin key");
  await assertAccessible();
  await page.reload();
  await signInWith((await server.call("POST", "v1/tenants/acme/keys", { name: "back end" })).key);
  await see("This is not the admin key");
  await signInWith(server.key);
  await heading("Health").waitFor();

  await page.evaluate(() => sessionStorage.setItem(sessionStorage.key(0), "a-key-that-was-replaced"));
  await page.reload();
  await see("no longer accepts this key");
});

test("a file is uploaded, moved, deleted, brought back, and restored from the bin", async () => {
  const area = "v1/tenants/acme/areas/documents";
  await open("files", { tenant: "other" });
  await page.getByRole("button", { name: /^Tenant/ }).click();
  await page.getByRole("dialog").getByRole("textbox").fill("a/b");
  await page.keyboard.press("Enter");
  await assertAccessible();
  await page.getByRole("dialog").getByRole("textbox").fill("acme");
  await page.keyboard.press("Enter");
  await heading("No areas yet").waitFor();
  await assertAccessible();
  const folder = await server.call("POST", `${area}/folders`, { name: "Reports" });
  const inFolder = () => names(`${area}/entries?parent=${folder.id}`);
  await button("Continue").click();
  await row("Reports").waitFor();

  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button("Upload").first().click()]);
  await chooser.setFiles({ name: "plan.txt", mimeType: "text/plain", buffer: Buffer.from("The plan.") });
  await row("plan.txt").check();
  await assertAccessible();

  await button("Move").click();
  await page.getByRole("dialog").getByText("Reports").click();
  await button("Move here").click();
  await row("plan.txt").waitFor({ state: "detached" });
  assert.deepEqual(await inFolder(), ["plan.txt"]);

  await row("Reports").check();
  await button("Delete").click();
  await row("Reports").waitFor({ state: "detached" });
  assert.deepEqual(await names(`${area}/bin`), ["Reports"]);
  await button("Undo").click();
  await row("Reports").waitFor();
  assert.deepEqual(await names(`${area}/bin`), []);

  await row("Reports").check();
  await button("Delete").click();
  await row("Reports").waitFor({ state: "detached" });
  await link("Bin").click();
  await heading("Bin").waitFor();
  await page.reload();
  await row("Reports").check();
  await assertAccessible();
  await button("Restore").first().click();
  await row("Reports").waitFor({ state: "detached" });
  assert.deepEqual(await inFolder(), ["plan.txt"]);

  await button("Show").click();
  await heading("Files").waitFor();
  await row("Reports").waitFor();
  assert.equal(page.url(), `${server.url}/#/files?tenant=acme&area=documents`);
  await page.goBack();
  await heading("Bin").waitFor();
  await row("Reports").waitFor({ state: "detached" });
});

test("records are listed by the page, and one shows its data, its files and the earlier ones", async () => {
  const jobs = "v1/tenants/hiring/records/job";
  const ids = Array.from({ length: 26 }, (_, index) => `eu/${index + 10}`);
  const save = (id) => server.call("PATCH", `${jobs}/${encodeURIComponent(id)}`, { data: { title: id } });
  await Promise.all(ids.map(save));
  const record = `${jobs}/eu%2F35`;
  const earlier = await attach(record, "resume", "draft.txt");
  await server.call("DELETE", `${record}/files/${earlier.id}`);
  await attach(record, "resume", "final.txt");

  await open("records", { tenant: "hiring" });
  assert.deepEqual(await page.locator("tbody a").allTextContents(), ids.slice(0, 25));
  await link("Next page").click();
  await link("eu/35").waitFor();
  await assertAccessible();
  await link("eu/35").click();
  await see('"title": "eu/35"');
  await page.locator("attache-field").getByText("final.txt").first().waitFor();
  const history = page.locator("details", { hasText: "draft.txt" });
  await history.getByText("draft.txt").click();
  const states = await history.locator("td:nth-child(2)").allTextContents();
  assert.deepEqual(states, ["preparing", "ready", "attached", "detached"]);
  await assertAccessible();

  await input("New field").fill("notes");
  await page.keyboard.press("Enter");
  const picker = page.getByRole("group", { name: "notes" }).locator("input[type=file]");
  await picker.setInputFiles({ name: "call.txt", mimeType: "text/plain", buffer: Buffer.from("Went well.") });
  await page.locator("details", { hasText: "call.txt" }).waitFor();
  assert.equal((await server.call("GET", record)).fields.notes.count, 1);
});

test("a declared type is offered before it has records", async (t) => {
  await server.call("PUT", "v1/record-types/invoice", { fields: { scan: {} } });
  t.after(() => server.call("DELETE", "v1/record-types/invoice"));
  await open("records", { tenant: "newcomer" });
  await link("invoice").waitFor();
  await input("Record id").fill("7");
  await page.keyboard.press("Enter");
  await heading("scan").waitFor();
});

test("settings save only what changed, show a refusal at its field, and reset", async () => {
  async function save() {
    const patch = page.waitForRequest((request) => request.method() === "PATCH");
    await button("Save changes").click();
    await see(/^Saved|^Nothing was saved/);
    return (await patch).postDataJSON();
  }
  async function overrides(path) {
    const own = (await server.call("GET", path)).items.filter(({ overridden }) => overridden);
    return Object.fromEntries(own.map(({ key, value }) => [key, value]));
  }
  const retention = input("Keep items in the bin");
  await open("settings", { tenant: "tuned" });
  const { items } = await server.call("GET", "v1/settings");
  for (const { help } of items) await see(help);

  await retention.fill("30");
  await link("Health").click();
  await heading("Health").waitFor();
  await page.goBack();
  await see("1 unsaved change");
  await input("Files per request").fill("0");
  await save();
  assert.match(await page.locator(".setting:has([aria-invalid]:focus)").innerText(), /from 1 to 1000/);
  assert.deepEqual(await overrides("v1/settings"), {});
  await assertAccessible();
  await input("Files per request").fill("100");
  assert.deepEqual(await save(), { "files.bin_retention_days": 30 });
  assert.deepEqual(await overrides("v1/settings"), { "files.bin_retention_days": 30 });

  await link("Tenant tuned").click();
  await see("this tenant alone");
  assert.equal(await retention.inputValue(), "30");
  await input("Accepted documents").fill("image/*, .pdf");
  await save();
  assert.deepEqual(await overrides("v1/tenants/tuned/settings"), { "files.accept": ["image/*", ".pdf"] });
  await button("Reset Accepted documents").click();
  assert.deepEqual(await save(), { "files.accept": null });
  assert.deepEqual(await overrides("v1/tenants/tuned/settings"), {});
});

test("a dead letter raises the banner on every screen, until it is retried", async () => {
  const record = "v1/tenants/unlucky/records/job/1";
  const file = await attach(record, "resume", "stuck.txt");
  await server.call("PATCH", "v1/settings", { "cleanup.max_attempts": 1 });
  await server.call("DELETE", `${record}/files/${file.id}`);
  const failpoint = join(server.failpoints, "store.relocate");
  writeFileSync(failpoint, `fail ${file.id}`);

  await open("health", { tenant: "unlucky" });
  await see("All is well");
  await button("Run now: Cleanup").click();
  await page.getByRole("img", { name: /\b1 failed/ }).waitFor();
  await see("An injected fault");
  await assertAccessible();
  for (const screen of ["Files", "Bin", "Records", "Settings"]) {
    await link(screen).click();
    await heading(screen).waitFor();
    await see("Needs review: 1 dead letter.");
  }

  rmSync(failpoint);
  await link("Review").click();
  await button(`Retry ${file.id}`).click();
  await page.locator(".banner").waitFor({ state: "detached" });
  await button("Run now: Cleanup").click();
  await see("Finished.");
  assert.equal((await server.call("GET", `v1/tenants/unlucky/files/${file.id}`)).state, "retired");
  await page.getByRole("img", { name: /\b0 failed/ }).waitFor();
});

test("a reconciliation reports a stray file, with an alarm that the next one clears", async () => {
  const stray = join(server.data, "files", "stray.txt");
  writeFileSync(stray, "No row knows this.");
  await open("health");
  await button("Run now: Reconciliation").click();
  await see("Needs review: 1 alarm.");
  assert.deepEqual(await page.locator(".report .error").allTextContents(), ["Unknown1"]);
  await see("Finished.");
  rmSync(stray);
  await button("Run now: Reconciliation").click();
  await see("All is well");
});

test("a screen that cannot load says so, and loads on the next try", async () => {
  await open("health");
  await page.route("**/v1/settings", (route) => route.abort(), { times: 1 });
  await link("Settings").click();
  await see("The server cannot be reached");
  await assertAccessible();
  await button("Try again").click();
  await input("Storage quota").waitFor();
});

test("Health stops saying that all is well while the server does not answer", async () => {
  await open("health");
  await see("All is well");
  await page.route("**/v1/admin/status", (route) => route.abort());
  await button("Run now: Bin purge").click();
  await see("These figures are not current");
  assert.equal(await page.getByText("All is well").isVisible(), false);
  await page.unrouteAll();
  await see("All is well");
});

test("hostile names show as text", async () => {
  const segment = encodeURIComponent(HOSTILE);
  const tenant = `v1/tenants/${segment}`;
  await server.call("POST", `${tenant}/areas/${segment}/documents?name=${segment}`, "text");
  await attach(`${tenant}/records/${segment}/${segment}`, HOSTILE, HOSTILE);
  await server.call("PATCH", `${tenant}/records/${segment}/${segment}`, { data: { note: SCRIPT } });
  const assertInert = async () => assert.equal(await page.locator("img[src=x], body script").count(), 0);

  await open("files", { tenant: HOSTILE });
  await row(HOSTILE).waitFor();
  await button(`Area ${HOSTILE}`).click();
  await page.getByRole("dialog").getByRole("button", { name: HOSTILE }).waitFor();
  await assertInert();
  await page.keyboard.press("Escape");
  await link("Records").click();
  await page.locator("tbody").getByRole("link", { name: HOSTILE }).waitFor();
  await assertInert();
  await page.locator("tbody").getByRole("link", { name: HOSTILE }).click();
  await heading(`${HOSTILE}/${HOSTILE}`).waitFor();
  await see(SCRIPT);
  await page.locator("attache-field").getByText(HOSTILE).first().waitFor();
  await assertInert();
  assert.equal(await page.evaluate(() => localStorage.ran), undefined);
});

test("an uploaded page or drawing runs no script, in a preview or opened by its link", async () => {
  const area = "v1/tenants/acme/areas/untrusted";
  const documents = {
    "page.html": `<!doctype html><html><body>${SCRIPT}</body></html>`,
    "drawing.svg": `<svg xmlns="http://www.w3.org/2000/svg">${SCRIPT}</svg>`,
    "harmless.txt": "Plain words.",
  };
  for (const [name, content] of Object.entries(documents)) {
    await server.call("POST", `${area}/documents?name=${name}`, content);
  }
  await open("files", { tenant: "acme", area: "untrusted" });
  for (const name of Object.keys(documents)) {
    await page.getByText(name, { exact: true }).click();
    await page.getByRole("dialog").getByText(name).first().waitFor();
    if (name === "harmless.txt") await see("Plain words.");
    await page.keyboard.press("Escape");
  }

  const { items } = await server.call("GET", `${area}/entries?links=true`);
  const [drawing, harmless, html] = items.map(({ file }) => file);
  const tab = await context.newPage();
  await tab.goto(new URL(harmless.inline_url, server.url).href);
  assert.equal(await tab.locator("body").innerText(), "Plain words.");
  for (const path of [drawing, html].flatMap((file) => [file.url, file.inline_url])) {
    const { href } = new URL(path, server.url);
    await assert.rejects(tab.goto(href), /Download is starting/);
    const { headers } = await fetch(href, { method: "HEAD" });
    assert.match(headers.get("content-security-policy"), /sandbox(;|$)/);
  }
  await tab.close();
  assert.equal(await page.evaluate(() => localStorage.ran), undefined);
});
