// The console's Shares, Holds, Activity and Webhooks screens.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import {
  assertAccessible, attach, button, confirm, dialog, gone, home, input, link, names, open, page, see,
  server, sql, titles,
} from "./harness.js";

/** A webhook's handler, which answers with its `status`. */
async function startHandler(t) {
  const listener = createServer(async (request, response) => {
    const { type } = await json(request);
    response.writeHead(handler.status).end();
    listener.emit(type);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => listener.close().closeAllConnections());
  const url = `http://127.0.0.1:${listener.address().port}/`;
  const handler = { url, status: 204, receives: (type) => once(listener, type) };
  return handler;
}

export function oversightTests({ withServices }) {
  test("a share is made, opened, changed and ended", async () => {
    const tenant = "v1/tenants/sharing";
    const folder = await server.call("POST", `${tenant}/areas/p1/folders`, { name: "Plans" });
    await server.call("POST", `${tenant}/shares`, { scope: `areas/p1/entries/${folder.id}`, can: ["add"] });
    await attach(`${tenant}/records/job/1`, "file", "a.txt");
    await open("shares", { tenant: "sharing" });
    await link("Plans in areas/p1").waitFor();
    await button("New share").click();
    await input("Scope").fill("records");
    await input("Label").fill("For Jo");
    await dialog().getByLabel("Password", { exact: true }).fill("open sesame");
    await dialog().getByLabel("Expires").fill("2099-01-02T12:30");
    await input("Largest upload").fill("5 MB");
    await page.keyboard.press("Enter");
    await dialog().getByRole("alert").getByText(/scope/).first().waitFor();
    await assertAccessible();
    await input("Scope").fill("records/job/1");
    await page.keyboard.press("Enter");
    const url = await input("Link").inputValue();
    assert.ok(url.startsWith(`${home}/s/`), url);
    assert.equal(await input("WebDAV address").count(), 0);
    const knock = async (body) => (await fetch(`${url}/token`, { method: "POST", body })).status;
    assert.equal(await knock('{"password": "open sesame"}'), 201);
    assert.equal(await knock("{}"), 401);
    await confirm("Done");

    await button("Change: For Jo").click();
    await dialog().getByLabel("Take the password away").check();
    await confirm("Save");
    await see("1 visit");
    assert.equal(await knock("{}"), 201);
    const [share] = (await server.call("GET", `${tenant}/shares?scope=records`)).items;
    assert.deepEqual([share.expires_at, share.max_bytes], ["2099-01-02T11:30:00.000Z", 5e6]);
    await assertAccessible();

    await input("Record or area").fill("records/job");
    await page.keyboard.press("Enter");
    await gone("Plans in areas/p1");
    await button("End: For Jo").click();
    await confirm("End it");
    await see("None was found");
    assert.equal(await knock("{}"), 404);
  });

  test("a hold is placed, looked into, widened and lifted, and none is overwritten", async () => {
    const tenant = "v1/tenants/disputed";
    const file = await attach(`${tenant}/records/job/1`, "file", "evidence.txt");
    await server.call("DELETE", `${tenant}/records/job/1/files/${file.id}`);
    await server.call("PUT", `${tenant}/holds/taken`, { scope: "records/job", reason: "The first" });
    await open("holds", { tenant: "disputed" });
    await button("New hold").click();
    await input("Reason").fill("A claim");
    const refused = [["taken", "", "A hold has this name."], ["case-7", "areas/typo", "names nothing"]];
    for (const [name, scope, refusal] of refused) {
      await input("Name").fill(name);
      await input("Scope").fill(scope);
      await page.keyboard.press("Enter");
      await see(refusal);
    }
    await input("Scope").fill("records/job/1");
    await confirm("Save");
    await button("Files: case-7").click();
    await dialog().getByText("evidence.txt").waitFor();
    await confirm("Done");
    await button("Change: case-7").click();
    await input("Scope").fill("");
    await confirm("Save");
    await see("The whole tenant");
    await assertAccessible();
    const { items } = await server.call("GET", `${tenant}/holds`);
    const terms = items.map(({ scope, reason }) => [scope, reason]);
    assert.deepEqual(terms, [[null, "A claim"], ["records/job", "The first"]]);
    await button("Lift: case-7").click();
    await confirm("Lift");
    await page.locator(":focus", { hasText: "Lifted." }).waitFor();
    assert.deepEqual(await names(`${tenant}/holds`), ["taken"]);
  });

  test("Activity shows the newest first, by the page and by filter", async () => {
    const record = "v1/tenants/busy/records/job/1";
    const file = await attach(record, "file", "first.txt");
    for (let number = 0; number < 25; number += 1) await server.call("PATCH", record, { data: { number } });
    await server.call("PATCH", `${record}/files/${file.id}`, { name: "renamed.txt" });
    await server.call("POST", "v1/tenants/quiet/areas/p1/folders", { name: "Elsewhere" });
    await open("activity", { tenant: "busy", scope: "tenant" });
    assert.equal((await titles())[0], "File updatedfirst.txt → renamed.txt");
    await button("Show more").click();
    await see("File attached");
    assert.equal((await titles()).length, 27);

    await page.getByRole("combobox").selectOption("file.*");
    await button("Show").click();
    await page.locator(".rows li:nth-child(2):last-child").waitFor();
    await assertAccessible();
    await input("Record or area").fill("nonsense");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").getByText(/holder/).first().waitFor();
    await open("activity", { tenant: "busy", type: "entry.*" });
    assert.equal((await titles())[0], "Entry createdElsewhere");
    await link("areas/p1").first().click();
    await button("Tenant quiet").waitFor();
  });

  test("a webhook is made, tested, switched off and on, given a new secret and deleted", async (t) => {
    const handler = await startHandler(t);
    const press = (action) => button(`${action}: ${handler.url}`).click();
    await open("webhooks", { tenant: "hooked", scope: "tenant" });
    await button("New webhook").click();
    await input("URL").fill(handler.url);
    await input("Event types").fill("files.*");
    await page.keyboard.press("Enter");
    await see("There is no event type");
    await input("Event types").fill("file.*");
    await page.keyboard.press("Enter");
    const secret = await input("Secret").inputValue();
    assert.match(secret, /^whsec_/);
    await confirm("Done");

    await press("Test");
    await see("The test event was delivered. The answer was 204.");
    handler.status = 500;
    await press("Test");
    await see(/not delivered.*500/);
    handler.status = 204;

    await press("Switch off");
    await see("Switched off.");
    await attach("v1/tenants/hooked/records/job/1", "file", "a.txt");
    await server.call("GET", "v1/tenants/hooked/events");
    await open("webhooks", { tenant: "hooked", scope: "tenant" });
    await see("1 waiting");
    await assertAccessible();
    await press("Send again");
    await see(/Queued \d events? again/);
    await Promise.all([handler.receives("file.attached"), press("Switch on")]);
    await see("Switched on.");

    await press("Change");
    await input("Event types").fill("");
    await confirm("Save");
    await see("All events");
    await press("New secret");
    await confirm("Make it");
    assert.notEqual(await input("Secret").inputValue(), secret);
    await confirm("Done");
    await see("It is made.");
    await link("All tenants").click();
    await see("each event of every tenant");
    await page.goBack();
    await press("Delete");
    await confirm("Delete");
    await see("Deleted.");
    assert.deepEqual((await server.call("GET", "v1/tenants/hooked/webhooks")).items, []);
  });

  test("a webhook that a restore holds is resumed", withServices, async (t) => {
    const { url } = await startHandler(t);
    const { id } = await server.call("POST", "v1/webhooks", { url });
    t.after(() => server.call("DELETE", `v1/webhooks/${id}`));
    sql(server.database, "UPDATE attache.webhooks SET held = TRUE");
    await open("webhooks");
    assert.deepEqual(await titles(), [`${url}Held`]);
    await button(`Resume: ${url}`).click();
    await confirm("Resume");
    await see("Resumed.");
    assert.deepEqual(await titles(), [`${url}On`]);
  });
}
