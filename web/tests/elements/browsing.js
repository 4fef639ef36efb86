// Selections, searches, messages and places in an area.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  addDocument, area, assertUsable, button, checkbox, choose, downloadBy, drag, holdBack, open, openArea,
  page, see, server, set, storedPaths, textFile, untilRowsAre,
} from "../application.js";

const PHONE = { width: 360, height: 640 };
const bin = ({ id }) => server.call("DELETE", `${area}/entries/${id}`);
const namesIn = (zip) => zip.toString("latin1").split("PK\x01\x02").slice(1).map((entry) => {
  return entry.slice(42, 42 + entry.charCodeAt(24));
});

test("a folder and a file inside it, selected from a search, count as the folder", async () => {
  await addDocument("plan.txt", { path: "plans" });
  await addDocument("other.txt", { path: "Archive" });
  await openArea();
  await page.getByRole("searchbox").fill("plan");
  await untilRowsAre(["plan.txt", "plans"]);
  await checkbox("all").check();
  await assertUsable("search");
  assert.deepEqual(namesIn(await downloadBy("Download")), ["plans/", "plans/plan.txt"]);
  await button("Move").click();
  await page.getByRole("dialog").getByRole("button", { name: "Archive" }).click();
  await assertUsable("move");
  await button("Move here").click();
  await see("Moved “plans” to Home / Archive.");
  assert.ok((await storedPaths()).includes("Archive/plans/plan.txt"));
  await button("Delete").click();
  await see("Moved “plans” to the bin.");
  assert.deepEqual((await server.call("GET", `${area}/bin`)).items.map(({ name }) => name), ["plans"]);
});

test("a download has what was selected, and not what arrived later", async () => {
  for (const name of ["a.txt", "b.txt"]) await addDocument(name);
  await open(`<attache-area area="p1" live="off" token-url="/token"></attache-area>`);
  await checkbox("all").check();
  await addDocument("later.txt");
  assert.deepEqual(namesIn(await downloadBy("Download")), ["a.txt", "b.txt"]);
});

test("more than one ZIP can list are downloaded as their folder, unless it holds more by then", async () => {
  await Promise.all(Array.from({ length: 101 }, (_, number) => addDocument(`${number}.txt`)));
  await open(`<attache-area area="p1" live="off" token-url="/token"></attache-area>`);
  await checkbox("all").click();
  await see("101 selected");
  assert.equal(namesIn(await downloadBy("Download")).length, 101);
  await addDocument("0 later.txt");
  await button("Download").click();
  await see("Select up to 100 items for one ZIP");
  await button("Delete").click();
  await see("Moved 101 items to the bin.");
  assert.deepEqual(await storedPaths(), ["0 later.txt"]);
});

test("a double click deletes, restores and opens once", async () => {
  await addDocument("a.txt", { path: "One/Two" });
  await addDocument("b.txt");
  await openArea();
  await checkbox("b.txt").check();
  await button("Delete").dblclick();
  await button("Undo").waitFor();
  await button("Bin").click();
  await checkbox("b.txt").check();
  const restoring = await holdBack("POST", /\/batch$/);
  await button("Restore").dblclick();
  await button("Restore").press("Enter");
  restoring.release();
  await see("Restored “b.txt” to Home.");
  assert.equal(await page.locator(".toast.failed").count(), 0);

  await button("Files").click();
  const { x, y } = await button("One").boundingBox();
  await page.mouse.click(x + 5, y + 5);
  await untilRowsAre(["Two"]);
  await button("Two").dispatchEvent("click", { detail: 2 });
  await button("Download ZIP").focus();
  assert.equal(await page.locator("[aria-current]").textContent(), "One");
});

test("a refusal stops only its own entry, and neither it nor an Undo hides later news", async () => {
  await addDocument("a.txt", { path: "Plans" });
  for (const name of ["a.txt", "b.txt"]) await addDocument(name);
  await openArea();
  for (const name of ["a.txt", "b.txt"]) await checkbox(name).check();
  await drag("a.txt", "Plans");
  await see("Moved “b.txt” to Home / Plans.");
  await see("Could not move “a.txt”. That name is taken in this folder.");
  await button("Delete").click();
  await button("Undo").waitFor();
  await choose("Upload", textFile("c.txt"));
  await see("Uploaded 1 file.");
  await assertUsable("messages");
  await button("Undo").click();
  await untilRowsAre(["Plans", "a.txt", "c.txt"]);
});

test("a new folder or an upload ends a search, and shows where it went", async () => {
  await addDocument("a.txt", { path: "Plans" });
  await openArea();
  await button("Plans").click();
  await page.getByRole("searchbox").fill("nowhere");
  await see("Nothing found");
  await choose("Upload", textFile("b.txt"));
  await untilRowsAre(["a.txt", "b.txt"]);
  await page.getByRole("searchbox").fill("nowhere");
  await see("Nothing found");
  await button("New folder").click();
  await page.keyboard.type("Roof\n");
  await untilRowsAre(["Roof", "a.txt", "b.txt"]);
});

test("a file that is restored out of a binned folder gets that folder back", async () => {
  const { parent } = await addDocument("a.txt", { path: "Plans" });
  await addDocument("b.txt", { path: "Plans" });
  await bin({ id: parent });
  await open(`<attache-area area="p1" view="bin" token-url="/token"></attache-area>`);
  await button("Plans").click();
  await checkbox("a.txt").check();
  await button("Restore").click();
  await see("Restored “a.txt” to Home / Plans. The folder had been deleted, so it was made again.");
  assert.deepEqual(await storedPaths(), ["Plans", "Plans/a.txt"]);
});

test("a folder and what was binned from it before are restored together", async () => {
  const inner = await addDocument("a.txt", { path: "Plans/Roof" });
  await bin(inner);
  await bin(await server.call("GET", `${area}/paths/Plans`));
  await open(`<attache-area area="p1" view="bin" token-url="/token"></attache-area>`);
  await checkbox("all").check();
  await button("Restore").click();
  await see("Restored 2 items to their folders.");
  assert.deepEqual(await storedPaths(), ["Plans", "Plans/Roof", "Plans/Roof/a.txt"]);
});

test("the page can keep the folder in its address, and going elsewhere closes a dialog", async () => {
  const { parent } = await addDocument("a.txt", { path: "Plans/Roof" });
  await openArea();
  await page.evaluate(() => addEventListener("navigate", ({ detail }) => (window.went = detail)));
  await button("Plans").click();
  await button("Roof").click();
  assert.deepEqual(await page.evaluate(() => window.went), { view: "files", folder: parent });
  await open(`<attache-area area="p1" folder="${parent}" token-url="/token"></attache-area>`);
  await button("Plans").waitFor();
  await button("a.txt").click();
  await page.getByRole("dialog").waitFor();
  await set({ folder: null });
  await untilRowsAre(["Plans"]);
  assert.equal(await page.getByRole("dialog").count(), 0);
});

test("a folder that is gone says so, and leads home", async () => {
  const { parent } = await addDocument("a.txt", { path: "Plans" });
  await addDocument("b.txt");
  await openArea();
  await button("Plans").click();
  await untilRowsAre(["a.txt"]);
  await bin({ id: parent });
  await see("This folder is no longer here");
  await assertUsable("gone");
  await button("Go to Home").click();
  await untilRowsAre(["b.txt"]);
});

test("on a phone, a deep path fits, and namesakes in the bin can be told apart", async () => {
  const deep = "Customers and suppliers/Northern region/Contracts under review";
  for (const year of [2025, 2026]) await bin(await addDocument("terms.txt", { path: `${deep}/${year}` }));
  const { parent } = await addDocument("a.txt", { path: `${deep}/2026` });
  await page.setViewportSize(PHONE);
  await open(`<attache-area area="p1" folder="${parent}" token-url="/token"></attache-area>`);
  await button("Show the whole path").waitFor();
  const isWhole = (it) => it.scrollWidth <= it.clientWidth;
  assert.ok(await button("2026").locator("span").evaluate(isWhole));
  await assertUsable("deep");
  await button("Show the whole path").click();
  await assertUsable("deep-unfolded");
  await button("Northern region").click();
  await untilRowsAre(["Contracts under review"]);

  await button("Bin").click();
  await checkbox("terms.txt").last().check();
  await see(`Home / ${deep.replaceAll("/", " / ")} / 2025 / terms.txt`);
  const showsItsEnd = (it) => {
    return it.firstChild.getBoundingClientRect().right <= it.getBoundingClientRect().right + 1;
  };
  assert.ok(await page.locator(".path").first().evaluate(showsItsEnd));
  await assertUsable("namesakes");
});
