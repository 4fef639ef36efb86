// Where the focus goes when the control that had it moves or disappears.
import { test } from "node:test";
import { T, area, button, choose, open, page, see, server, textFile, tokens } from "../application.js";

const untilFocused = (name) => button(name).and(page.locator(":focus")).waitFor();

test("the focus follows a renamed entry to its new place", async () => {
  for (const name of ["a.txt", "b.txt"]) await server.call("POST", `${area}/documents?name=${name}`, name);
  await open(`<attache-area area="p1" token-url="/token"></attache-area>`);
  await button("a.txt").press("F2");
  await page.keyboard.type("z");
  await page.keyboard.press("Enter");
  await untilFocused("z.txt");
});

test("the focus stays in a field when a file is removed", async () => {
  await server.call("POST", `${T}/records/job/42/files?field=extras&name=a.txt`, "a");
  await open(`<attache-field record="job/42" field="extras" token-url="/token"></attache-field>`);
  await button("Remove a.txt").press("Enter");
  await button("Remove").press("Enter");
  await untilFocused("Choose files");
});

for (const [element, attributes, picker, next] of [
  ["attache-area", `area="p1"`, "Upload", "kept.txt"],
  ["attache-field", `record="job/42" field="extras"`, "Choose files", "Choose files"],
]) {
  test(`the focus stays in <${element}> as its uploads are cancelled`, async () => {
    await server.call("POST", `${area}/documents?name=kept.txt`, "kept");
    tokens.grant.max_bytes = 1;
    await open(`<${element} ${attributes} token-url="/token"></${element}>`);
    await choose(picker, [textFile("a.txt"), textFile("b.txt")]);
    await see("2 failed");
    await button("Cancel a.txt").press("Enter");
    await page.locator(".uploads:focus").waitFor();
    await button("Cancel b.txt").press("Enter");
    await untilFocused(next);
  });
}
