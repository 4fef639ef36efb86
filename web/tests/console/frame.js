// The console's frame: signing in and out, addresses, and the Files screen.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertAccessible, attach, button, confirm, dialog, heading, holdBack, home, input, link, names, open,
  page, see, server, signInWith,
} from "./harness.js";
import { startServer } from "../support.js";

const HOSTILE = `<img src=x onerror="localStorage.ran=1">&amp;'?#%`;
const SCRIPT = "<script>localStorage.ran = 1</script>";

const row = (name) => page.getByRole("checkbox", { name: `Select ${name}`, exact: true });

async function upload(name) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button("Upload").first().click()]);
  await chooser.setFiles({ name, mimeType: "text/plain", buffer: Buffer.from("The plan.") });
}

export function frameTests({ once }) {
  test("the printed link signs in once, and leaves its code nowhere", async () => {
    const signInLink = server.signInLink.replace(server.url, home);
    await page.goto(signInLink);
    await heading("Welcome to Attaché").waitFor();
    assert.equal(page.url(), `${home}/#/files`);
    await assertAccessible();
    await page.reload();
    await heading("Welcome to Attaché").waitFor();
    assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

    await button("Sign out").click();
    await heading("Sign in").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    await page.goto(signInLink);
    await see("This link has been used");
    assert.doesNotMatch(page.url(), /signin/);
  });

  test("a restart prints a new link in place of an unused one", once, async (t) => {
    const first = await startServer();
    t.after(first.stop);
    await first.kill();
    const second = await startServer({ data: first.data, printsLink: true });
    t.after(second.stop);
    const context = await page.context().browser().newContext();
    t.after(() => context.close());
    const tab = await context.newPage();
    await tab.goto(first.signInLink.replace(first.url, second.url));
    await tab.getByText("This link has been used or has expired").waitFor();
    await tab.goto(second.signInLink);
    await tab.getByText("Welcome to Attaché").waitFor();
  });

  test("the admin key signs in, and no other does", once, async () => {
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
    await server.call("POST", "v1/tenants/acme/keys", {});
    await open("files", { tenant: "other" });
    await page.getByRole("button", { name: /^Tenant/ }).click();
    await dialog().getByRole("textbox").fill("a/b");
    await see("cannot hold a slash");
    await assertAccessible();
    await dialog().getByRole("textbox").fill("acme");
    await page.keyboard.press("Enter");
    await button("Tenant acme").waitFor();
    await heading("No areas yet").waitFor();
    await assertAccessible();
    const folder = await server.call("POST", `${area}/folders`, { name: "Reports" });
    const inFolder = () => names(`${area}/entries?parent=${folder.id}`);
    await button("Continue").click();
    await row("Reports").waitFor();

    await upload("plan.txt");
    await row("plan.txt").check();
    await assertAccessible();

    await button("Move").click();
    await dialog().getByText("Reports").click();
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
    assert.equal(page.url(), `${home}/#/files?tenant=acme&area=documents`);
    await page.goBack();
    await heading("Bin").waitFor();
    await row("Reports").waitFor({ state: "detached" });
  });

  test("the folder is in the address, so that reload and Back keep it", async () => {
    const area = "v1/tenants/acme/areas/nested";
    await server.call("POST", `${area}/documents?name=deep.txt&path=Outer/Inner`, "text");
    await open("files", { tenant: "acme", area: "nested" });
    await page.getByText("Outer", { exact: true }).click();
    await page.getByText("Inner", { exact: true }).click();
    await row("deep.txt").waitFor();
    const [{ parent }] = (await server.call("GET", `${area}/entries?q=deep`)).items;
    assert.equal(page.url(), `${home}/#/files?tenant=acme&area=nested&folder=${parent}`);
    await page.reload();
    await row("deep.txt").waitFor();
    await page.goBack();
    await row("Inner").waitFor();
    await page.goBack();
    await row("Outer").waitFor();
    await page.goForward();
    await row("Inner").waitFor();
    await link("Holds").click();
    await heading("Holds").waitFor();
    await link("Files").click();
    await row("Inner").waitFor();
  });

  test("Back closes an open dialog, the element's or the console's", once, async () => {
    await server.call("POST", "v1/tenants/acme/areas/dialogs/folders", { name: "Outer" });
    await open("files", { tenant: "acme", area: "dialogs" });
    for (const opener of ["New folder", "Area dialogs"]) {
      await page.getByText("Outer", { exact: true }).click();
      await page.waitForURL(/folder=/);
      await button(opener).first().click();
      await dialog().waitFor();
      await page.goBack();
      await row("Outer").check();
      assert.equal(await page.locator("dialog[open]").count(), 0);
      await row("Outer").uncheck();
    }
  });

  test("signing out warns of an unfinished upload, also from another screen", once, async () => {
    const area = "v1/tenants/acme/areas/slow";
    await open("files", { tenant: "acme", area: "slow" });
    const first = await holdBack(/documents/, "POST");
    await upload("kept.txt");
    await first.arrived;
    await link("Holds").click();
    await button("Sign out").click();
    await see("You would lose 1 unfinished upload.");
    await assertAccessible();
    await confirm("Cancel");
    first.release();
    await link("Files").click();
    await row("kept.txt").waitFor();

    const second = await holdBack(/documents/, "POST");
    await upload("dropped.txt");
    await second.arrived;
    await button("Sign out").click();
    const cut = page.waitForEvent("requestfailed", (request) => request.url().includes("dropped.txt"));
    await Promise.all([cut, confirm("Sign out anyway")]);
    await heading("Sign in").waitFor();
    assert.deepEqual(await names(`${area}/entries`), ["kept.txt"]);
  });

  test("a screen that cannot load says so, and loads on the next try", once, async () => {
    await open("health");
    await page.route("**/v1/settings", (route) => route.abort(), { times: 1 });
    await link("Settings").click();
    await see("The server cannot be reached");
    await assertAccessible();
    await button("Try again").click();
    await input("Storage quota").waitFor();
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
    await server.call("PUT", `${tenant}/holds/${segment}`, { reason: SCRIPT });
    await server.call("POST", `${tenant}/shares`, { scope: `areas/${HOSTILE}`, can: ["read"] });
    for (const screen of ["Shares", "Holds", "Activity", "Tenants"]) {
      await link(screen).click();
      await heading(screen).waitFor();
      await page.locator(".rows").getByText(HOSTILE).first().waitFor();
      await assertInert();
    }
    assert.equal(await page.evaluate(() => localStorage.ran), undefined);
  });

  test("an uploaded page or drawing runs no script, in a preview or by its link", async () => {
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
    const tab = await page.context().newPage();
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
}
