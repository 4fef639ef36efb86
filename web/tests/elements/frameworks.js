// The elements inside real React and Vue.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  addDocument, button, choose, holdBack, open, page, see, storedFiles, tenant, textFile, tokens, untilRowsAre,
} from "../application.js";

const run = (framework) => {
  const script = `<script type="module" src="/frameworks/${framework}.js"></script>`;
  return open(`<div id="root" data-tenant="${tenant}"></div>${script}`);
};

test("in React, an edit form keeps its files through an action that fails", async () => {
  await run("react");
  await choose("Choose files", textFile("new.txt"));
  await button("Remove new.txt").waitFor();
  await button("Save").click();
  await see("The title is missing");
  await page.getByLabel("Title").fill("Roof");
  await button("Save").click();
  await see("Saved 2 files");
  await button("Remove kept.txt").click();
  await page.getByLabel("Title").fill("Roof");
  await button("Save").click();
  await see("Saved 1 files");
});

test("in React, an upload outlives its element, and the next one for that record takes it over", async () => {
  tokens.grant.scope = ["records/job"];
  await run("react");
  const staging = await holdBack("POST", /\/uploads\?/);
  await choose("Choose a file", textFile("older.txt"));
  await staging.reached;
  await button("Job 43").click();
  await button("Cancel older.txt").waitFor({ state: "detached" });
  await button("Job 42").click();
  await button("Cancel older.txt").waitFor();
  await choose("Choose a file", textFile("newer.txt"));
  await button("Cancel older.txt").waitFor({ state: "detached" });
  staging.release();
  await button("newer.txt").waitFor();
  assert.deepEqual(await storedFiles("resume"), ["newer.txt"]);
});

test("in Vue, flags take booleans, and files and the folder are bound both ways", async () => {
  await addDocument("a.txt", { path: "Plans" });
  tokens.grant.scope = ["areas"];
  await run("vue");
  await choose("Choose files", textFile("new.txt"));
  await see("kept.txt and new.txt");
  await button("Lock").click();
  await button("Choose files").and(page.locator(":disabled")).waitFor();
  await button("Lock").click();
  await button("Remove kept.txt").click();
  await page.locator("output", { hasText: /^new\.txt$/ }).waitFor();

  await button("Plans").click();
  await untilRowsAre(["a.txt"]);
  await button("Next project").click();
  await see("This folder is empty");
});

test("a flag that a framework wrote as false is off", async () => {
  await open(`<attache-field name="a" disabled="false" multiple="false" token-url="/token"></attache-field>`);
  assert.ok(await button("Choose a file").isEnabled());
});
