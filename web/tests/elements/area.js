// <attache-area>, and what both elements share, in a page on another origin with a scoped token.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import {
  EVERY_RIGHT, T, addDocument, area, assertAccessible, assertUsable, button, changes, checkbox, choose,
  downloadBy, drag, holdBack, issueToken, open, openArea, page, see, server, set, someImage, storedPaths,
  textFile, tokens, untilRowsAre,
} from "../application.js";
import { CHROMIUM_ONLY } from "../support.js";

const MIB = 1024 * 1024;
const HOSTILE = `<img src=x onerror="window.hacked=1">'&amp;.txt`;

test("an area uploads, makes a folder, renames, moves, downloads, deletes and undoes", async () => {
  await openArea();
  await see("This folder is empty");
  await assertAccessible();
  await choose("Upload", [textFile("a.txt"), textFile("b.txt"), textFile("c.txt")]);
  await button("New folder").click();
  await page.getByLabel("Name", { exact: true }).fill("Plans");
  await button("Create").click();
  await untilRowsAre(["Plans", "a.txt", "b.txt", "c.txt"]);

  await checkbox("c.txt").check();
  await button("Rename").click();
  await page.getByLabel("Name", { exact: true }).fill("a.txt");
  await button("Save").click();
  await page.getByRole("alert").getByText("That name is taken in this folder.").waitFor();
  await page.getByLabel("Name", { exact: true }).fill("d.txt");
  await button("Save").click();
  await untilRowsAre(["Plans", "a.txt", "b.txt", "d.txt"]);
  assert.equal(String(await downloadBy("Download")), "c.txt");

  await checkbox("b.txt").check();
  const zip = await downloadBy("Download");
  assert.equal(zip.toString("latin1", 0, 2), "PK");
  assert.deepEqual(["a.txt", "b.txt", "d.txt"].filter((name) => zip.includes(name)), ["b.txt", "d.txt"]);
  await button("Move").click();
  await page.getByRole("dialog").getByRole("button", { name: "Plans" }).click();
  await assertAccessible();
  await button("Move here").click();
  await see("Moved 2 items to Home / Plans.");
  await drag("a.txt", "Plans");
  await untilRowsAre(["Plans"]);
  await button("Plans").click();
  await drag("b.txt", "Home");
  await untilRowsAre(["a.txt", "d.txt"]);

  await checkbox("all").check();
  await button("Delete").click();
  await button("Undo").waitFor();
  assert.deepEqual(await storedPaths(), ["Plans", "b.txt"]);
  await button("Undo").click();
  await untilRowsAre(["a.txt", "d.txt"]);
  await assertAccessible();
  assert.deepEqual(await storedPaths(), ["Plans", "Plans/a.txt", "Plans/d.txt", "b.txt"]);
  const actions = new Set((await changes()).map(({ action }) => action));
  assert.deepEqual([...actions].sort(), ["create", "delete", "move", "rename", "restore", "upload"]);
});

test("a dropped folder arrives whole, with its empty folders", CHROMIUM_ONLY, async (t) => {
  const scratch = mkdtempSync(join(tmpdir(), "attache-drop-"));
  t.after(() => rmSync(scratch, { recursive: true }));
  for (const folder of ["trip/day 1", "trip/later"]) mkdirSync(join(scratch, folder), { recursive: true });
  writeFileSync(join(scratch, "trip/day 1/notes.txt"), "sunny");
  await openArea();
  await see("This folder is empty");
  const devtools = await page.context().newCDPSession(page);
  const data = { items: [], files: [join(scratch, "trip")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await devtools.send("Input.dispatchDragEvent", { type, x: 400, y: 300, data });
  }
  await page.waitForFunction(() => window.changes.length === 2);
  assert.deepEqual(await storedPaths(), ["trip", "trip/day 1", "trip/day 1/notes.txt", "trip/later"]);
});

test("the bin says where things were and where they land, and purges", async () => {
  const inner = await addDocument("inner.txt", { path: "Old/Deep" });
  await addDocument("other.txt", { path: "Old" });
  const loose = await addDocument("loose.txt");
  const [old] = (await server.call("GET", `${area}/entries`)).items;
  for (const { id } of [inner, old, loose]) await server.call("DELETE", `${area}/entries/${id}`);
  await server.call("PATCH", `${T}/settings`, { "files.bin_retention_days": 12 });
  await openArea();
  await button("Bin").click();
  await see("Home / Old / Deep");
  await see("12 days left");
  await assertUsable("bin");
  await button("Old").click();
  await untilRowsAre(["Deep", "other.txt"]);
  await button("All items").click();

  await checkbox("inner.txt").check();
  await button("Restore").click();
  await see("Restored “inner.txt” to Home / Old / Deep. The folder had been deleted, so it was made again.");
  await button("Show").click();
  await page.getByRole("checkbox", { name: "Select inner.txt", checked: true }).waitFor();

  await button("Bin").click();
  await checkbox("loose.txt").check();
  await button("Delete forever").click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete forever" }).click();
  await untilRowsAre(["Old"]);
  await button("Empty bin").click();
  await page.getByRole("dialog").getByRole("button", { name: "Empty bin" }).click();
  await see("The bin is empty");
  assert.deepEqual((await server.call("GET", `${area}/bin`)).items, []);
  assert.deepEqual(await storedPaths(), ["Old", "Old/Deep", "Old/Deep/inner.txt"]);
});

test("a long folder is fetched as the keyboard goes through it, and sorts and searches", async () => {
  const body = new FormData();
  for (let number = 100; number < 260; number += 1) {
    if (number % 80 === 20) body.delete("file");
    body.append("file", new Blob(["x".repeat(number)]), `n${number}.txt`);
    const request = { method: "POST", headers: { authorization: `Bearer ${server.key}` }, body };
    if (number % 80 === 19) assert.ok((await fetch(`${server.url}${area}/documents`, request)).ok);
  }
  await openArea();
  await checkbox("n100.txt").focus();
  assert.ok((await page.getByRole("listitem").count()) < 30);
  await page.keyboard.press("End");
  await page.locator('[aria-setsize="160"]').first().waitFor();
  for (const key of ["End", "Space", "Delete"]) await page.keyboard.press(key);
  await see("Moved “n259.txt” to the bin.");
  assert.equal(await page.locator(".item :focus").count(), 1);

  await button("Sort by Size").click();
  await button("Sort by Size, now ascending").click();
  await page.locator('[aria-posinset="1"]', { hasText: "n258.txt" }).waitFor();
  await page.getByRole("searchbox").fill("n137");
  await untilRowsAre(["n137.txt"]);
  await page.getByRole("searchbox").fill("nowhere");
  await see("Nothing found");
});

test("a large upload resumes on retry, and a cancelled one leaves nothing", async () => {
  const content = randomBytes(33 * MIB);
  const offsets = [];
  await page.route(/\/uploads\/./, (route) => {
    if (route.request().method() !== "PATCH") return route.continue();
    offsets.push(Number(route.request().headers()["upload-offset"]) / MIB);
    return offsets.length === 2 ? route.abort() : route.continue();
  });
  const path = join(server.failpoints, "..", "film.bin");
  writeFileSync(path, content);
  await openArea();
  await choose("Upload", path);
  await button("Retry film.bin").waitFor({ timeout: 60_000 });
  await assertAccessible();
  await button("Retry film.bin").click();
  await checkbox("film.bin").check({ timeout: 60_000 });
  assert.deepEqual(offsets, [0, 32, 32]);
  assert.ok(content.equals(await downloadBy("Download")));

  const sending = await holdBack("PATCH", /\/uploads\/./);
  await choose("Upload", path);
  await button("Keep both").click();
  await sending.reached;
  const ended = page.waitForResponse((response) => response.request().method() === "DELETE");
  await button("Cancel film.bin").click();
  assert.equal((await ended).status(), 204);
  assert.deepEqual(await storedPaths(), ["film.bin"]);
});

test("a file above the token's limit is refused, and the one beside it arrives", async () => {
  tokens.grant.max_bytes = 1024;
  await openArea();
  await choose("Upload", [textFile("over.txt", "x".repeat(1025)), textFile("fits.txt", "x".repeat(1024))]);
  await see("This file is larger than the limit of 1 KiB.");
  await untilRowsAre(["fits.txt"]);
});

test("a retry after a lost answer adds the file once", async () => {
  let answers = 0;
  await page.route(/\/documents\?/, async (route) => {
    if (++answers > 1) return route.continue();
    await route.fetch();
    return route.abort();
  });
  await openArea();
  await choose("Upload", textFile("large.txt", "x".repeat(9 * MIB)));
  await button("Retry large.txt").click({ timeout: 60_000 });
  await see("Uploaded 1 file.");
  assert.deepEqual(await storedPaths(), ["large.txt"]);
});

test("setting a new token keeps the user's place, unless the rights change", async () => {
  const setToken = async () => set({ token: (await issueToken()).token });
  await addDocument("a.txt", { path: "Plans" });
  await open(`<attache-area area="p1"></attache-area>`);
  await setToken();
  await button("Plans").click();
  await checkbox("a.txt").check();
  await server.call("DELETE", `${T}/tokens`);
  await setToken();
  assert.equal(String(await downloadBy("Download")), "a.txt");
  tokens.grant.can = ["read"];
  await setToken();
  await untilRowsAre(["Plans"]);
  assert.equal(await button("Upload").count(), 0);
});

test("images have thumbnails and previews, and hostile names and markup stay text", async () => {
  await addDocument("image.png", { content: await someImage() });
  await addDocument(HOSTILE, { path: HOSTILE });
  const script = "<script>window.hacked = 1</script>";
  await addDocument("page.html", { content: `<!doctype html>${script}` });
  await addDocument("shape.svg", { content: `<svg xmlns="http://www.w3.org/2000/svg">${script}</svg>` });
  const query = new URLSearchParams({ field: "extras", name: HOSTILE });
  await server.call("POST", `${T}/records/job/42/files?${query}`, "x");
  await open(`<attache-area area="p1" token-url="/token"></attache-area>
    <attache-field record="job/42" field="extras" token-url="/token"></attache-field>`);
  await button("Grid").click();
  await page.locator(".picture.loaded").waitFor();
  await button(`Remove ${HOSTILE}`).waitFor();
  await assertUsable("grid");
  await button("image.png").click();
  const image = page.getByRole("img", { name: "image.png" });
  assert.equal(await image.evaluate((it) => it.decode().then(() => it.naturalWidth)), 1280);
  await button("Next").click();
  await see(`<!doctype html>${script}`);
  await assertAccessible();
  await button("Next").click();
  await see(`${script}</svg>`);
  await page.keyboard.press("Escape");

  await page.locator("attache-area").getByRole("button", { name: HOSTILE }).click();
  await untilRowsAre([HOSTILE]);
  await checkbox(HOSTILE).check();
  await button("Delete").click();
  await see(`Moved “${HOSTILE}” to the bin.`);
  assert.equal(await page.locator('img[src="x"]').count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
});

test("only what the token allows is offered", async () => {
  await addDocument("a.txt");
  await server.call("DELETE", `${area}/entries/${(await addDocument("b.txt")).id}`);
  await server.call("POST", `${T}/records/job/42/files?field=resume&name=cv.txt`, "My life");
  const changing = ["Upload", "New folder", "Rename", "Move", "Delete", "Choose a file", "Remove cv.txt"];
  const inBin = ["Restore", "Delete forever"];
  async function offered(can) {
    tokens.grant.can = can;
    const { token } = await issueToken();
    await open(`<attache-area area="p1" token="${token}"></attache-area>
      <attache-field record="job/42" field="resume" token="${token}"></attache-field>`);
    const found = [];
    await checkbox("a.txt").check();
    assert.equal(String(await downloadBy("Download cv.txt")), "My life");
    for (const name of changing) if (await button(name).count()) found.push(name);
    await button("Bin").click();
    await checkbox("b.txt").check();
    for (const name of inBin) if (await button(name).count()) found.push(name);
    return found;
  }
  assert.deepEqual(await offered(["read"]), []);
  assert.deepEqual(await offered(["read", "delete"]), ["Delete", "Remove cv.txt"]);
  assert.deepEqual(await offered(EVERY_RIGHT), [...changing, ...inBin]);
});

test("a token is renewed before it ends and after it is revoked, and a refusal is explained", async () => {
  await addDocument("a.txt", { path: "Plans" });
  await openArea();
  await button("Plans").waitFor();
  assert.equal(tokens.asked, 1);
  await server.call("DELETE", `${T}/tokens?subject=u7`);
  await button("Plans").click();
  await untilRowsAre(["a.txt"]);
  assert.equal(tokens.asked, 2);
  await page.clock.setSystemTime(Date.now() + 55 * 60 * 1000);
  await button("Home").click();
  await untilRowsAre(["Plans"]);
  assert.equal(tokens.asked, 3);

  const granted = tokens.grant;
  tokens.grant = null;
  await openArea();
  await see("The application did not grant access.");
  tokens.grant = { ...granted, scope: ["areas/other"] };
  await openArea();
  await see("This could not be loaded");
  await assertAccessible();
  tokens.grant = granted;
  await page.locator("attache-area").evaluate((element) => element.setAttribute("token-url", "token"));
  await untilRowsAre(["Plans"]);
});

test("the elements follow the page's colour scheme and theme", async () => {
  await addDocument("a.txt");
  await openArea();
  await checkbox("a.txt").check();
  const colour = () => button("Upload").evaluate((it) => getComputedStyle(it).backgroundColor);
  const light = await colour();
  await page.evaluate(() => document.documentElement.style.setProperty("color-scheme", "dark"));
  assert.notEqual(await colour(), light);
  await assertAccessible();
  await page.evaluate(() => document.body.style.setProperty("--attache-accent", "rgb(0, 100, 0)"));
  assert.equal(await colour(), "rgb(0, 100, 0)");
});
