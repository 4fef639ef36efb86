// Uploads while the page around them changes.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  T, addDocument, area, assertUsable, button, changes, choose, holdBack, issueToken, open, openArea, page,
  see, server, set, storedFiles, storedPaths, tenant, textFile, tokens, untilRowsAre,
} from "../application.js";

const FIVE = ["a.txt", "b.txt", "c.txt", "d.txt", "e.txt"];
const RESUME = `<attache-field record="job/42" field="resume" token-url="/token"></attache-field>`;

const fromScript = (name) => {
  const url = `${server.url}/elements.js`;
  return page.evaluate(async ([url, name]) => (await import(url))[name](), [url, name]);
};
const wouldWarn = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
const contentAt = async (path) => {
  const { file } = await server.call("GET", `${area}/paths/${path}`);
  const headers = { authorization: `Bearer ${server.key}` };
  return (await fetch(new URL(file.content_url, server.url), { headers })).text();
};

test("files go to the area where they were added, and `change` says which", async () => {
  tokens.grant.scope = ["areas"];
  await openArea();
  const sending = await holdBack("POST", /\/documents\?/);
  await choose("Upload", FIVE.map((name) => textFile(name)));
  await sending.reached;
  await set({ area: "p2" });
  await see("They go to where they were added.");
  await assertUsable("uploads-elsewhere");
  sending.release();
  await page.waitForFunction(() => window.changes.length === 5);
  assert.deepEqual(await storedPaths(), FIVE);
  assert.deepEqual(await storedPaths(`${T}/areas/p2`), []);
  assert.deepEqual((await changes()).map((it) => [it.tenant, it.area]), FIVE.map(() => [tenant, "p1"]));
});

test("files go on as their own user's, and the next user sees neither them nor the old list", async () => {
  await addDocument("private.txt");
  await open(`<attache-area area="p1"></attache-area>`);
  await set({ token: (await issueToken()).token });
  await untilRowsAre(["private.txt"]);
  const sending = await holdBack("POST", /\/documents\?/);
  await choose("Upload", FIVE.map((name) => textFile(name)));
  await sending.reached;
  const asking = await holdBack("GET", /\/caller$/);
  tokens.grant.subject = "u8";
  await set({ token: (await issueToken()).token });
  await see("They belong to an earlier sign-in.");
  assert.doesNotMatch(await page.locator("main").ariaSnapshot(), /\.txt/);
  asking.release();
  sending.release();
  await page.locator(".uploads:visible").waitFor({ state: "detached" });
  const { items } = await server.call("GET", `${T}/files?uploader=u7`);
  assert.deepEqual(items.map(({ name }) => name).sort(), FIVE);
  assert.deepEqual(await changes(), []);
});

test("files go on into their own folder when the user's token is then for another", async () => {
  const tokenFor = async (path) => {
    tokens.grant.scope = [`areas/p1/entries/${(await addDocument("old.txt", { path })).parent}`];
    await set({ token: (await issueToken()).token });
    await untilRowsAre(["old.txt"]);
  };
  await open(`<attache-area area="p1"></attache-area>`);
  await tokenFor("One");
  const sending = await holdBack("POST", /\/documents\?/);
  await choose("Upload", FIVE.map((name) => textFile(name)));
  await tokenFor("Two");
  await see("They go to where they were added.");
  sending.release();
  await page.waitForFunction(() => window.changes.length === 5);
  const paths = (await storedPaths()).filter((path) => FIVE.includes(path.slice(4)));
  assert.deepEqual(paths, FIVE.map((name) => `One/${name}`));
});

test("setting token-url again finds that another user has signed in", async () => {
  await addDocument("private.txt");
  await openArea();
  await untilRowsAre(["private.txt"]);
  tokens.grant = { ...tokens.grant, subject: "u8", scope: ["areas/p2"] };
  await set({ tokenUrl: "/token" });
  await see("you have no access");
  await untilRowsAre([]);
});

test("a form's upload does not follow it to another record's files", async () => {
  await open(`<form><attache-field name="resume" token-url="/token"></attache-field></form>`);
  const staging = await holdBack("POST", /\/uploads\?/);
  await choose("Choose a file", textFile("for 42.txt"));
  await set({ files: [] });
  assert.equal(await fromScript("unfinishedUploads"), 1);
  await set({ files: [{ id: "kept", name: "of 43.txt", size: 1, media_type: "text/plain" }] });
  assert.equal(await fromScript("unfinishedUploads"), 0);
  staging.release();
  await button("Remove of 43.txt").waitFor();
});

test("a form that is set aside still counts its upload, and tells of it", async () => {
  await open(`<form><attache-field name="resume" token-url="/token"></attache-field></form>`);
  const staging = await holdBack("POST", /\/uploads\?/);
  await choose("Choose a file", textFile("a.txt"));
  await page.locator("attache-field").evaluate((field) => {
    field.addEventListener("change", ({ detail }) => window.changes.push(detail));
    field.remove();
  });
  assert.equal(await fromScript("unfinishedUploads"), 1);
  staging.release();
  await page.waitForFunction(() => window.changes[0]?.files[0].name === "a.txt");
});

test("of two replacements with one name, the later stays", async () => {
  await addDocument("a.txt", { content: "old" });
  await openArea();
  await choose("Upload", textFile("a.txt", "slip".padEnd(2e6)));
  await choose("Upload", textFile("a.txt", "right"));
  await see("2 files are already there.");
  await button("Replace").click();
  await see("Uploaded 2 files.");
  assert.equal(await contentAt("a.txt"), "right");
});

test("a file goes to the record that it was added to", async () => {
  tokens.grant.scope = ["records/job"];
  await open(RESUME);
  const staging = await holdBack("POST", /\/uploads\?/);
  await choose("Choose a file", textFile("for 42.txt"));
  await staging.reached;
  await set({ record: "job/43" });
  await see("They go to where they were added.");
  staging.release();
  await button("Cancel for 42.txt").waitFor({ state: "detached" });
  await page.locator(".uploads:visible").waitFor({ state: "detached" });
  await choose("Choose a file", textFile("for 43.txt"));
  await button("for 43.txt").waitFor();
  assert.deepEqual([await storedFiles("resume"), await storedFiles("resume", 43)].flat(), [
    "for 42.txt",
    "for 43.txt",
  ]);
  assert.deepEqual((await changes()).map(({ record, field }) => [record, field]), [["job/43", "resume"]]);
});

test("a replacement that is cancelled after its last byte replaces nothing", async () => {
  await server.call("POST", `${T}/records/job/42/files?field=resume&name=old.txt`, "old");
  await open(RESUME);
  await button("old.txt").waitFor();
  const staged = new Promise((resolve) => {
    page.route(/\/uploads\?/, async (route) => {
      const headers = { ...route.request().headers(), "content-type": "text/plain" };
      resolve(await fetch(route.request().url(), { method: "POST", headers, body: "new" }));
    });
  });
  await choose("Choose a file", textFile("new.txt", "new"));
  assert.equal((await staged).status, 201);
  await button("Cancel new.txt").click();
  assert.equal(await fromScript("unfinishedUploads"), 0);
  assert.deepEqual(await storedFiles("resume"), ["old.txt"]);
});

test("a replacement that is being saved no longer offers to be cancelled", async () => {
  await open(RESUME);
  const saving = await holdBack("POST", /\/files\?/);
  await choose("Choose a file", textFile("new.txt"));
  await see("Saving…");
  assert.equal(await button("Cancel new.txt").count(), 0);
  saving.release();
  await button("new.txt").waitFor();
});

test("a field waits for a record that is not known yet, and stages nothing", async () => {
  await open(`<attache-field field="resume" token-url="/token"></attache-field>`);
  for (const record of [null, "", "job/"]) {
    await set({ record });
    await see("Loading…");
    assert.equal(await button("Choose a file").count(), 0);
    await set({ record: "job/42" });
    await button("Choose a file").waitFor();
  }
});

test("leaving warns while files are on their way, and signing out can count and cancel them", async () => {
  await openArea();
  await see("This folder is empty");
  assert.equal(await wouldWarn(), false);
  const sending = await holdBack("POST", /\/documents\?/);
  await choose("Upload", FIVE.map((name) => textFile(name)));
  await sending.reached;
  await page.locator("attache-area").evaluate((it) => it.remove());
  assert.equal(await wouldWarn(), true);
  assert.equal(await fromScript("unfinishedUploads"), 5);
  await fromScript("cancelUploads");
  await page.waitForFunction(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));
  assert.deepEqual(await storedPaths(), []);
});

for (const [choice, paths, content] of [
  ["Skip", ["a.txt", "large.txt", "new.txt"], "old"],
  ["Replace", ["a.txt", "large.txt", "new.txt"], "fresh"],
  ["Keep both", ["a (2).txt", "a.txt", "large (2).txt", "large.txt", "new.txt"], "old"],
]) {
  test(`files that are sent again ask what to do: ${choice}`, async () => {
    for (const name of ["a.txt", "large.txt"]) await addDocument(name, { content: "old" });
    await openArea();
    const large = textFile("large.txt", "fresh".padEnd(2e6));
    await choose("Upload", [textFile("a.txt", "fresh"), large, textFile("new.txt")]);
    await see("2 files are already there.");
    await button("new.txt").waitFor();
    if (choice === "Skip") await assertUsable("clashes");
    await button(choice).click();
    await page.locator(".uploads:visible").waitFor({ state: "detached" });
    assert.deepEqual(await storedPaths(), paths);
    assert.deepEqual([await contentAt("a.txt"), (await contentAt("large.txt")).trim()], [content, content]);
  });
}
