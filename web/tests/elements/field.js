// <attache-field> in an application's page, on another origin, with a scoped token.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  T, assertAccessible, assertUsable, button, changes, choose, issueToken, open, page, see, server, set,
  someImage, storedFiles, textFile, tokens,
} from "../application.js";

const MIB = 1024 * 1024;

test("a record's field adds, replaces, refuses and removes files", async () => {
  tokens.grant.scope = ["records/job/42/fields/resume", "records/job/42/fields/extras"];
  await open(`<attache-field record="job/42" field="resume" token-url="/token"></attache-field>
    <attache-field record="job/42" field="extras" token-url="/token"></attache-field>`);
  for (const name of ["first.txt", "second.txt"]) {
    await choose("Choose a file", textFile(name));
    await button(name).waitFor();
  }
  await choose("Choose a file", textFile("disguised.txt", await someImage()));
  await see("This kind of file is not accepted here.");
  await assertUsable("field");
  assert.deepEqual(await storedFiles("resume"), ["second.txt"]);

  await choose("Choose files", [textFile("small.txt"), textFile("large.txt", "x".repeat(9 * MIB))]);
  await button("large.txt").waitFor({ timeout: 60_000 });
  assert.deepEqual(await storedFiles("extras"), ["small.txt", "large.txt"]);
  await button("Remove small.txt").click();
  await button("Remove").click();
  await button("small.txt").waitFor({ state: "detached" });
  assert.deepEqual(await storedFiles("extras"), ["large.txt"]);
  assert.deepEqual((await changes()).at(-1).files.map(({ name }) => name), ["large.txt"]);
});

test("without a record, a field is a form control whose upload ids can be saved", async () => {
  tokens.grant.can = ["write"];
  await open(`<form><label for="extras">Extras</label>
    <attache-field id="extras" type="job" field="extras" name="extras" multiple required token-url="/token">
    </attache-field><button type="reset">Reset</button></form>`);
  const form = () => {
    return page.locator("form").evaluate((it) => [it.checkValidity(), ...new FormData(it).getAll("extras")]);
  };
  await button("Choose files").waitFor();
  assert.deepEqual(await form(), [false]);
  await choose("Choose files", [textFile("a.txt"), textFile("b.txt"), textFile("c.txt")]);
  await button("Remove c.txt").waitFor();
  await button("Remove b.txt").click();
  await assertAccessible();
  const [isValid, ...uploads] = await form();
  assert.ok(isValid);
  assert.deepEqual((await changes()).at(-1).files.map(({ id }) => id), uploads);
  await button("Reset").click();
  assert.deepEqual(await form(), [false]);

  const saved = await fetch(`${server.url}${T}/records/job/42`, {
    method: "PATCH",
    headers: { authorization: `Bearer ${server.key}`, "attache-subject": "u7" },
    body: JSON.stringify({ files: { extras: uploads.map((upload) => ({ upload })) } }),
  });
  assert.deepEqual((await saved.json()).fields.extras.files.map(({ name }) => name), ["a.txt", "c.txt"]);
});

test("a field words its rules and refusals for the application's users", async () => {
  const fields = { letters: { accept: [".pdf", ".docx", ".txt"], max_files: 2 } };
  await server.call("PUT", "/v1/record-types/offer", { fields });
  tokens.grant.scope = ["records/offer"];
  await open(`<attache-field record="offer/1" field="letters" token-url="/token"></attache-field>`);
  await see("pdf, docx, txt");
  await choose("Choose files", textFile("a.txt"));
  await choose("Choose files", [textFile("b.txt"), textFile("c.txt")]);
  await see("There is no room for more files. Remove one first.");
  await button("b.txt").waitFor();
});

test("a form keeps its files through an outage and a lost token, but not for another user", async () => {
  const renew = async () => set({ token: (await issueToken()).token });
  await open(`<form><attache-field name="scans"></attache-field></form>`);
  await renew();
  await choose("Choose a file", textFile("a.txt"));
  await button("Remove a.txt").waitFor();
  const before = await sent();
  await page.route(/\/caller$/, (route) => route.abort());
  await renew();
  await set({ token: null });
  await button("Choose a file").waitFor({ state: "detached" });
  await renew();
  await see("The server cannot be reached.");
  await page.unrouteAll();
  const { grant } = tokens;
  tokens.grant = null;
  await set({ tokenUrl: "/token" });
  await see("did not grant access");
  tokens.grant = grant;
  await button("Try again").click();
  await button("Choose a file").waitFor();
  assert.match(before.join(), /^scans=[\w-]{36}$/);
  assert.deepEqual(await sent(), before);

  tokens.grant.subject = "u8";
  await page.route(/\/caller$/, (route) => route.abort());
  await set({ tokenUrl: null });
  await renew();
  await button("Remove a.txt").waitFor({ state: "detached" });
  assert.deepEqual(await sent(), []);
});

const SAVED = [
  { id: "one", name: "one.png", size: 70, media_type: "image/png", url: "/one", thumbnail_url: "/small" },
  { id: "two", name: "two.txt", size: 3, media_type: "text/plain" },
];
const sent = () => page.locator("form").evaluate((form) => [...new FormData(form)].map((it) => it.join("=")));
const formWith = (attributes) => `<form><attache-field name="scans" token-url="/token" aria-label="Scans"
  files='${JSON.stringify(SAVED)}' ${attributes}><input type="hidden" name="scans" value="one">
  <input type="hidden" name="scans" value="two"><input type="file" name="scans" required></attache-field>
  <button type="reset">Reset</button></form>`;

test("a form's initial files are shown and sent once, even without a token, until removed", async () => {
  const { grant } = tokens;
  const changing = [];
  page.on("request", (request) => request.method() === "GET" || changing.push(request.url()));
  const image = await someImage();
  await page.route("**/small", (route) => route.fulfill({ body: image }));
  tokens.grant = null;
  await open(formWith("multiple required"));
  await see("did not grant access");
  await page.locator(".picture.loaded").waitFor();
  assert.equal(await page.getByRole("link", { name: "one.png" }).getAttribute("href"), "/one");
  assert.deepEqual(await sent(), ["scans=one", "scans=two"]);
  assert.ok(await page.locator("form").evaluate((form) => form.checkValidity()));
  await assertAccessible();

  await button("Remove one.png").click();
  tokens.grant = grant;
  await button("Try again").click();
  await button("Choose files").waitFor();
  assert.deepEqual(await sent(), ["scans=two"]);
  await button("Remove two.txt").click();
  assert.deepEqual(await sent(), []);
  await button("Reset").click();
  assert.deepEqual(await sent(), ["scans=one", "scans=two"]);
  await page.locator("attache-field").evaluate((it) => (it.files = it.files.reverse()));
  assert.deepEqual(await sent(), ["scans=two", "scans=one"]);
  assert.deepEqual(changing, []);
});

test("a form's field keeps to max-files and max-bytes, counting its initial files", async () => {
  await open(formWith(`multiple max-files="3" max-bytes="1024"`));
  await see("up to 1 KiB · at most 3 files");
  await choose("Choose files", [textFile("a.txt"), textFile("b.txt")]);
  await see("This field takes at most 3 files.");
  await choose("Choose files", textFile("over.txt", "x".repeat(1025)));
  await see("larger than the limit of 1 KiB");
  await button("Cancel over.txt").click();
  await choose("Choose files", textFile("fits.txt", "x".repeat(1024)));
  await button("Remove fits.txt").waitFor();
  assert.match((await sent()).join(), /^scans=one,scans=two,scans=[\w-]{36}$/);
});

test("a cloned and renamed field is a control of its own, where a new file replaces the old", async () => {
  const deleted = [];
  page.on("request", (request) => request.method() === "DELETE" && deleted.push(request.url()));
  await open(formWith("hidden"));
  await page.locator("attache-field").evaluate((template) => {
    const copy = Object.assign(template.cloneNode(true), { hidden: false });
    copy.name = copy.name.replace("scans", "copy");
    template.after(copy);
  });
  assert.deepEqual(await sent(), ["scans=one", "scans=two", "copy=one", "copy=two"]);
  await page.locator("attache-field").last().locator(".zone input").setInputFiles(textFile("new.txt"));
  await button("Remove new.txt").waitFor();
  assert.match((await sent()).join(), /^scans=one,scans=two,copy=[\w-]{36}$/);
  assert.deepEqual(deleted, []);
});

test("a form that comes back after a failed validation can be given its uploads by their ids", async () => {
  const markup = `<form><attache-field name="scans" multiple token-url="/token"></attache-field></form>`;
  await open(markup);
  await choose("Choose files", [textFile("a.txt"), textFile("b.txt")]);
  await button("Remove b.txt").waitFor();
  const before = await sent();
  await open(markup);
  await set({ value: before.map((pair) => pair.split("=")[1]) });
  await button("Remove b.txt").waitFor();
  assert.deepEqual(await sent(), before);
});

test("a form whose initial files cannot be read is not sent without them", async () => {
  const isValid = () => page.locator("form").evaluate((form) => form.checkValidity());
  await open(`<form><attache-field name="scans" files="[object Object]" token-url="/token">`);
  await button("Choose a file").waitFor();
  assert.equal(await isValid(), false);
  await set({ files: JSON.stringify(SAVED) });
  assert.equal(await isValid(), true);
});

test("a form's field keeps to the limit of the field that it names", async () => {
  await server.call("PUT", "/v1/record-types/claim", { fields: { photos: { max_files: 2 } } });
  await open(`<form><attache-field name="scans" type="claim" field="photos" multiple token-url="/token">`);
  await choose("Choose files", [textFile("a.txt"), textFile("b.txt")]);
  await button("Remove b.txt").waitFor();
  await choose("Choose files", textFile("c.txt"));
  await see("This field takes at most 2 files.");
  assert.equal((await sent()).length, 2);
});

test("without read, a field lists what this page has sent, less what was replaced or is gone", async () => {
  tokens.grant.can = ["write", "delete"];
  await open(`<attache-field record="job/42" field="resume" token-url="/token"></attache-field>`);
  for (const name of ["first.txt", "second.txt"]) {
    await choose("Choose a file", textFile(name));
    await button(`Remove ${name}`).waitFor();
  }
  await see("Sent from this page");
  assert.equal(await button("Remove first.txt").count(), 0);
  await server.call("DELETE", `${T}/records/job/42`);
  await button("Remove second.txt").click();
  await button("Remove").click();
  await button("Remove second.txt").waitFor({ state: "detached" });
});

test("a closed field takes no more files, and still gives up those it has", async () => {
  await server.call("POST", `${T}/records/job/42/files?field=extras&name=a.txt`, "a");
  await open(`<attache-field record="job/42" field="extras" closed token-url="/token"></attache-field>`);
  await button("Remove a.txt").waitFor();
  assert.equal(await button("Choose files").count(), 0);
  await set({ closed: false });
  await button("Choose files").waitFor();
});
