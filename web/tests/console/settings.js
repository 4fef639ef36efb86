// The console's Settings and Tenants screens, and its choosers.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertAccessible, attach, button, confirm, dialog, heading, holdBack, home, input, link, lookAgain, names,
  open, page, see, server, signInWith, sql,
} from "./harness.js";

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

async function find(noun, text) {
  await page.getByRole("button", { name: new RegExp(`^${noun} `) }).click();
  await dialog().getByRole("textbox").fill(text);
  await page.keyboard.press("Enter");
}

const listed = async (name) => (await names(`v1/tenants?q=${name}`)).includes(name);

export function settingsTests({ once, withServices }) {
  test("settings save only what changed, show a refusal at its field, and reset", async (t) => {
    t.after(() => server.call("PATCH", "v1/settings", { "files.bin_retention_days": null }));
    const retention = input("Keep items in the bin");
    await open("settings", { tenant: "tuned" });
    const { items } = await server.call("GET", "v1/settings");
    const text = await page.locator(".settings").innerText();
    assert.deepEqual(items.filter(({ help }) => !text.includes(help)), []);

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

  test("a setting that is typed during a slow save stays, as unsaved", once, async () => {
    await open("settings", { tenant: "slow", scope: "tenant" });
    const patch = await holdBack(/settings/, "PATCH");
    await input("Files per request").fill("7");
    await page.keyboard.press("Enter");
    await patch.arrived;
    await input("Accepted documents").fill(".pdf");
    await input("Files per request").fill("100");
    patch.release();
    await see("2 unsaved changes, made during the last save");
    assert.deepEqual(await overrides("v1/tenants/slow/settings"), { "limits.files_per_request": 7 });
    assert.deepEqual(await save(), { "limits.files_per_request": 100, "files.accept": [".pdf"] });
  });

  test("a size takes a unit, and is shown in it again", once, async () => {
    await open("settings", { tenant: "sized", scope: "tenant" });
    for (const [text, size] of [["1 GB", 1e9], ["1.5 GiB", 1.5 * 2 ** 30], ["1234567", 1234567]]) {
      await input("Storage quota").fill(text);
      assert.deepEqual(await save(), { "quota.bytes": size });
      assert.equal(await input("Storage quota").inputValue(), text);
    }
    await input("Storage quota").fill("1 bucket");
    await save();
    await see("This must be a size");
    await button("Discard").click();
    assert.deepEqual(await overrides("v1/tenants/sized/settings"), { "quota.bytes": 1234567 });
  });

  test("a tenant's value is pinned to the one that it inherits", async (t) => {
    t.after(() => server.call("PATCH", "v1/settings", { "limits.files_per_request": null }));
    await open("settings", { tenant: "pinned", scope: "tenant" });
    await button("Pin Files per request").click();
    await assertAccessible();
    assert.deepEqual(await save(), { "limits.files_per_request": 100 });
    await server.call("PATCH", "v1/settings", { "limits.files_per_request": 5 });
    await open("settings", { tenant: "pinned", scope: "tenant" });
    assert.equal(await input("Files per request").inputValue(), "100");
    await see("Deployment: 5");
  });

  test("signing out warns of unsaved changes", once, async () => {
    await open("settings");
    await input("Files per request").fill("9");
    await link("Tenants").click();
    await button("Sign out").click();
    await see("You would lose 1 unsaved setting.");
    await page.keyboard.press("Escape");
    await link("Settings").click();
    assert.equal(await input("Files per request").inputValue(), "9");
    await button("Sign out").click();
    await confirm("Sign out anyway");
    await signInWith(server.key);
    await see("No unsaved changes");
  });

  test("Tenants finds one, shows its usage, and warns of a quota below that", async () => {
    await attach("v1/tenants/Müller/records/job/1", "file", "a.txt", "x".repeat(2048));
    await open("tenants");
    await page.getByRole("searchbox").fill("mull");
    await page.locator(".rows li:only-child", { hasText: "2 KiB, no quota" }).waitFor();
    await link("Müller").click();
    await input("Storage quota").fill("1 KB");
    await button("Save changes").click();
    await see("“Müller” stores 2 KiB, more than this quota allows.");
    await confirm("Cancel");
    await see("1 unsaved change");
    assert.deepEqual(await overrides("v1/tenants/Müller/settings"), {});
    await button("Save changes").click();
    await confirm("Save anyway");
    await see("Over quota");
    await assertAccessible();
    await input("Storage quota").fill("1 MB");
    await save();
    await see("2 KiB of 1 MB");
    await page.goBack();
    await page.locator(".rows li:only-child", { hasText: "2 KiB of 1 MB" }).waitFor();
    await assertAccessible();
  });

  test("a tenant's key is made, shown once and revoked, by keyboard alone", async () => {
    const focused = (text) => page.locator(":focus", { hasText: text });
    async function pressByKeyboard(text) {
      for (let steps = 0; (await focused(text).count()) === 0; steps += 1) {
        assert.ok(steps < 10, `Tab does not reach ${text}`);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press("Enter");
    }
    await open("tenants", { tenant: "keyed", scope: "tenant" });
    await pressByKeyboard("New key");
    await page.keyboard.type("billing\n");
    const key = await input("Key").inputValue();
    const tryKey = () => fetch(`${home}/v1/tenants/keyed`, { headers: { authorization: `Bearer ${key}` } });
    assert.equal((await tryKey()).status, 200);
    await assertAccessible();
    await page.keyboard.press("Escape");
    await see("The key is made.");
    await focused("New key").waitFor();
    await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Enter");
    await pressByKeyboard("Revoke");
    await focused("Revoked.").waitFor();
    assert.equal((await tryKey()).status, 401);
  });

  test("a shorter time in the bin warns of what would go", withServices, async () => {
    const area = "v1/tenants/tidy/areas/p1";
    const [{ id }] = (await server.call("POST", `${area}/documents?name=a.txt`, "12345")).items;
    await server.call("DELETE", `${area}/entries/${id}`);
    sql(server.database, `UPDATE attache.entries SET binned_at = 1 WHERE id = '${id}'`);
    await open("settings", { tenant: "tidy", scope: "tenant" });
    await input("Keep items in the bin").fill("0");
    await save();
    await input("Keep items in the bin").fill("7");
    await page.keyboard.press("Enter");
    await see("The next daily purge would remove 1 binned file (5 B).");
    await confirm("Save anyway");
    await see("Saved.");
    assert.deepEqual(await overrides("v1/tenants/tidy/settings"), { "files.bin_retention_days": 7 });
  });

  test("a tenant is erased by typing its name, and then shows as being erased", async () => {
    const tenant = "v1/tenants/leaving";
    await attach(`${tenant}/records/job/1`, "file", "a.txt");
    await server.call("PUT", `${tenant}/holds/case-7`, {});
    await open("tenants", { tenant: "leaving", scope: "tenant" });
    await button("Erase this tenant").click();
    for (const [typed, refusal] of [["leavin", "not this tenant's name"], ["leaving", "case-7"]]) {
      await input("Type the tenant's name").fill(typed);
      await page.keyboard.press("Enter");
      await see(refusal);
    }
    await server.call("DELETE", `${tenant}/holds/case-7`);
    await confirm("Erase for good");
    await see("1 file left");
    await assertAccessible();
    await link("Tenants").click();
    await page.locator("li", { hasText: "leaving" }).getByText("Being erased").waitFor();
    for (const screen of ["files", "records", "settings"]) {
      await open(screen, { tenant: "leaving", scope: "tenant" });
      await heading("“leaving” is being erased").waitFor();
    }
    await server.call("POST", "v1/admin/cleanup");
    await lookAgain();
    await see("Nothing of it is left");
    await open("files", { tenant: "leaving" });
    await see("“leaving” is a new tenant");
  });

  test("Enter in the tenant finder opens the only match, and never a new tenant", async () => {
    for (const name of ["acme", "bolt", "bolton"]) await server.call("POST", `v1/tenants/${name}/keys`, {});
    await open("settings", { tenant: "bolton", scope: "tenant" });
    await find("Tenant", "acm");
    await link("Tenant acme").waitFor();
    await find("Tenant", "bolt");
    await link("Tenant bolt").waitFor();
    await find("Tenant", "bol");
    await page.locator(".choices :focus", { hasText: /^bolt$/ }).waitFor();
    await page.keyboard.press("Escape");

    await find("Tenant", "zulu");
    await page.locator(":focus", { hasText: "Begin a new tenant “zulu”" }).waitFor();
    await page.keyboard.press("Enter");
    await see("“zulu” is a new tenant");
    assert.equal(await listed("zulu"), false);
    await input("Storage quota").fill("1 GB");
    await save();
    assert.deepEqual([await listed("zulu"), await listed("acm")], [true, false]);
  });

  test("the choosers find a tenant, an area and a type past the first 1,000", withServices, async () => {
    await server.call("POST", "v1/tenants/big/keys", {});
    const many = "FROM generate_series(1000, 2001) n, attache.tenants t WHERE t.name = 'big'";
    sql(
      server.database,
      `INSERT INTO attache.tenants (id, name, created_at) SELECT gen_random_uuid(), 'many-' || n, 0 ${many};
       INSERT INTO attache.areas SELECT gen_random_uuid(), t.id, 'many-' || n ${many};
       INSERT INTO attache.records SELECT t.id, 'many-' || n, '1', 1, 0 ${many}`,
    );
    await open("files", { tenant: "big" });
    for (const [noun, screen] of [["Area", "Records"], ["Type", "Tenants"], ["Tenant", "Holds"]]) {
      await find(noun, "2001");
      await button(`${noun} many-2001`).waitFor();
      await link(screen).click();
      await heading(screen).waitFor();
    }
  });
}
