// Versions, shares, narrow tokens, others' changes and other languages, in the elements.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  T, addDocument, area, assertUsable, button, checkbox, choose, downloadBy, open, openArea, page, see, server,
  storedPaths, textFile, tokens, untilRowsAre,
} from "../application.js";

test("a document's versions are listed, added to, downloaded and restored", async () => {
  await server.call("PATCH", `${T}/settings`, { "files.versions_kept": 5 });
  await addDocument("plan.txt", { content: "first" });
  await openArea();
  await checkbox("plan.txt").check();
  await button("Versions").click();
  await choose("Upload a new version", textFile("draft.txt", "second"));
  await see("Uploaded 1 file.");
  assert.equal(String(await downloadBy("Download")), "second");
  await button("Versions").click();
  assert.equal(String(await downloadBy("Download version 1")), "first");
  await button("Restore version 1").press("Enter");
  await see("Version 1 is the current content again.");
  await assertUsable("versions");
  await page.keyboard.press("Escape");
  assert.equal(String(await downloadBy("Download")), "first");
  assert.deepEqual(await storedPaths(), ["plan.txt"]);
});

test("with the right to share, a user makes a link, finds it again and ends it", async () => {
  await addDocument("a.txt", { path: "Plans" });
  await openArea();
  await checkbox("Plans").check();
  assert.equal(await button("Share").count(), 0);
  tokens.grant.can = ["read", "add", "share"];
  await openArea();
  await checkbox("Plans").check();
  await button("Share").click();
  assert.equal(await page.getByRole("option", { name: "View and change" }).count(), 0);
  await page.getByLabel("Anyone with the link can").selectOption("Only upload");
  await page.getByLabel("Password").fill("open sesame");
  await page.getByLabel("Last day").fill("2099-01-31");
  await button("Create link").click();
  const url = await page.getByRole("textbox", { name: "Link" }).inputValue();
  assert.equal((await fetch(url)).status, 200);
  const [share] = (await server.call("GET", `${T}/shares`)).items;
  assert.deepEqual([share.can, share.has_password, share.subject], [["add"], true, "u7"]);
  await button("Close").click();
  await button("Share").click();
  await see("Only upload · Has a password · Until");
  await page.getByText("Use as a network drive").click();
  const [drive, user] = await Promise.all(
    ["WebDAV address", "User name"].map((name) => page.getByRole("textbox", { name }).inputValue()),
  );
  const headers = { authorization: `Basic ${btoa(`${user}:open sesame`)}` };
  assert.equal((await fetch(`${drive}scan.txt`, { method: "PUT", body: "scan", headers })).status, 201);
  await assertUsable("share");
  await button("End link").click();
  await page.getByRole("dialog", { name: "End this link?" }).locator(".danger").click();
  await page.getByRole("textbox", { name: "Link" }).waitFor({ state: "detached" });
  assert.equal((await fetch(url)).status, 404);
});

test("names are in natural order, and a search ignores accents and the order of words", async () => {
  for (const name of ["f10.txt", "f2.txt", "Résumé 2026.txt"]) await addDocument(name);
  await openArea();
  await untilRowsAre(["f2.txt", "f10.txt", "Résumé 2026.txt"]);
  await checkbox("f2.txt").check();
  await assertUsable("files");
  await page.getByRole("searchbox").fill("2026 resume");
  await untilRowsAre(["Résumé 2026.txt"]);
});

test("a token for some folders is offered what it may do in each", async () => {
  const readable = await addDocument("a.txt", { path: "Rules" });
  const writable = await addDocument("a.txt", { path: "Work" });
  await addDocument("secret.txt");
  const grant = ({ parent }, can) => ({ scope: [`areas/p1/entries/${parent}`], can });
  tokens.grant = { subject: "u7", grants: [grant(readable, ["read"]), grant(writable, ["read", "write"])] };
  await openArea();
  await untilRowsAre(["Rules", "Work"]);
  assert.equal(await button("Upload").count(), 0);
  await button("Rules").click();
  await checkbox("a.txt").check();
  assert.equal(await button("Rename").or(button("Upload")).count(), 0);
  await button("Home").click();
  await button("Work").click();
  await choose("Upload", textFile("b.txt"));
  await untilRowsAre(["a.txt", "b.txt"]);

  tokens.grant = { subject: "u7", ...grant(writable, ["read", "write"]) };
  await openArea();
  await choose("Upload", textFile("c.txt"));
  await untilRowsAre(["a.txt", "b.txt", "c.txt"]);
  tokens.grant.can = ["add"];
  await openArea();
  await choose("Choose files", textFile("d.txt"));
  await see("Sent from this page");
  assert.ok((await storedPaths()).includes("Work/d.txt"));
});

test("others' changes appear by themselves, and the selection stays", async () => {
  const { parent } = await addDocument("b.txt", { path: "Plans" });
  await open(`<attache-area area="p1" folder="${parent}" token-url="/token"></attache-area>
    <attache-field record="job/42" field="extras" token-url="/token"></attache-field>`);
  await checkbox("b.txt").check();
  // Until its second question, the page would notice these by reading everything again.
  await page.waitForRequest(/\/events\?after=(?!now)/);
  await addDocument("a.txt", { path: "Plans" });
  await server.call("PATCH", `${area}/entries/${parent}`, { name: "Drawings" });
  await server.call("POST", `${T}/records/job/42/files?field=extras&name=note.txt`, "x");
  await untilRowsAre(["a.txt", "b.txt"]);
  await button("Drawings").waitFor();
  await button("note.txt").waitFor();
  assert.ok(await checkbox("b.txt").isChecked());
});

test("every string can be translated, with the language's plurals and numbers", async () => {
  await addDocument("1.txt", { content: "x".repeat(1536) });
  await addDocument("2.txt");
  tokens.grant.can = ["read", "write", "delete", "purge", "share"];
  await open(`<attache-area area="p1" token-url="/token"></attache-area>
    <attache-field record="job/42" field="extras" token-url="/token"></attache-field>`);
  await button("1.txt").waitFor();
  await page.evaluate(async (url) => {
    const { strings, translate } = await import(url);
    const phrases = Object.fromEntries(Object.keys(strings).map((key, index) => [key, `§${index}`]));
    const own = { selectAll: "всё", select: "№{name}", share: "дать", bin: "корзина", sizeUnits: "Б КиБ" };
    translate({ ...phrases, ...own, selected: { one: "{count} файл", few: "{count} файла" } }, "ru");
  }, `${server.url}/elements.js`);
  const assertNoEnglish = async () => {
    const said = (await page.locator("main").ariaSnapshot()).replace(/^ *- '?[\w/]+|\[.*?\]|\.txt/gm, "");
    assert.deepEqual(said.match(/[a-z]+/gi), null);
  };
  await see("1,5 КиБ");
  await page.getByLabel("всё").check();
  await see("2 файла");
  await page.getByLabel("№2.txt").uncheck();
  await assertNoEnglish();
  await button("дать").click();
  await assertNoEnglish();
  await page.keyboard.press("Escape");
  await button("корзина").click();
  await page.locator(".bin .notice strong").waitFor();
  await assertNoEnglish();
});
