// The page of a share, as someone with no account gets it, on a desk and on a phone.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  T, area, assertUsable, button, choose, downloadBy, page, see, server, textFile,
} from "../application.js";

const SCREENS = { desk: { width: 1280, height: 800 }, phone: { width: 360, height: 700 } };

const put = async (path, name) => {
  return (await server.call("POST", `${area}/documents?path=${path}&name=${name}`, `in ${name}`)).items[0];
};
const share = (scope, can, more) => server.call("POST", `${T}/shares`, { scope, can, ...more });
const visit = ({ url }) => page.goto(new URL(url, server.url).href);
const shownText = () => page.locator("body").ariaSnapshot();

for (const [screen, size] of Object.entries(SCREENS)) {
  test(`on a ${screen}, a folder with a password is opened, browsed and downloaded`, async () => {
    await page.setViewportSize(size);
    const { parent } = await put("Secret project/Drawings", "plan.txt");
    await put("Secret project/Drawings/Roof", "beam.txt");
    await put("Secret project", "prices.txt");
    const made = await share(`areas/p1/entries/${parent}`, ["read"], { password: "Größe 7" });
    await visit(made);
    await page.getByLabel("Password").fill("wrong");
    await button("Open").click();
    await see("The password is wrong.");
    assert.doesNotMatch(await shownText(), /Drawings|plan/);
    await assertUsable(`password-${screen}`);
    await page.getByLabel("Password").fill("Größe 7");
    await page.keyboard.press("Enter");

    await page.getByRole("heading", { name: "Drawings" }).waitFor();
    await button("plan.txt").waitFor();
    assert.doesNotMatch(await shownText(), /Secret|prices|Bin|Upload|p1/);
    await assertUsable(`folder-${screen}`);
    const zip = (await downloadBy("Download ZIP")).toString("latin1");
    assert.match(zip, /Roof\/beam\.txt.*in beam\.txt.*in plan\.txt/s);
    assert.doesNotMatch(zip, /Secret|prices/);
    await page.reload();
    await button("Roof").click();
    await button("beam.txt").click();
    await see("in beam.txt");
    const { visits, downloads } = await server.call("GET", `${T}/shares/${made.id}`);
    assert.deepEqual({ visits, downloads }, { visits: 1, downloads: 2 });
  });

  test(`on a ${screen}, an upload-only share takes three files and shows nothing else`, async () => {
    await page.setViewportSize(size);
    const { parent } = await put("Tenders", "rival.txt");
    await put("Tenders", "offer.txt");
    await visit(await share(`areas/p1/entries/${parent}`, ["add"], { label: "private note" }));
    const large = textFile("c.txt", "x".repeat(9e6));
    await choose("Choose files", [textFile("offer.txt"), textFile("b.txt"), large]);
    await page.getByText("Sent 3 files.").waitFor({ timeout: 60_000 });
    // They are sent side by side, and listed as they arrive.
    assert.deepEqual((await shownText()).match(/\w+\.txt/g).sort(), ["b.txt", "c.txt", "offer.txt"]);
    assert.doesNotMatch(await shownText(), /rival|Tenders|\(2\)|private|Download|Remove/);
    await assertUsable(`inbox-${screen}`);
    const { items } = await server.call("GET", `${area}/entries?parent=${parent}`);
    assert.deepEqual(items.map(({ name }) => name).join(), "b.txt,c.txt,offer (2).txt,offer.txt,rival.txt");
  });

  test(`on a ${screen}, an ended share says so, also to someone who has it open`, async () => {
    await page.setViewportSize(size);
    const made = await share(`areas/p1/entries/${(await put("a", "contract.txt")).id}`, ["read"]);
    await visit(made);
    assert.equal(String(await downloadBy("Download")), "in contract.txt");
    await assertUsable(`document-${screen}`);
    await button("Preview").click();
    await see("in contract.txt");
    await page.keyboard.press("Escape");
    await server.call("DELETE", `${T}/shares/${made.id}`);
    await button("Download").click();
    await see("This link is no longer available");
    const before = await page.locator("main").textContent();
    assert.equal((await page.reload()).status(), 404);
    assert.equal((await page.locator("main").textContent()).replace(/\s/g, ""), before.replace(/\s/g, ""));
    await assertUsable(`ended-${screen}`);
  });
}

test("a record's share shows its fields, and a field's takes a file", async () => {
  await server.call("POST", `${T}/records/job/42/files?field=resume&name=cv.txt`, "my life");
  await visit(await share("records/job/42", ["read"]));
  assert.equal(String(await downloadBy("Download cv.txt")), "my life");
  assert.match((await downloadBy("Download all")).toString("latin1"), /resume\/cv\.txt/);
  await assertUsable("record");

  await visit(await share("records/job/42/fields/extras", ["add"], { max_total_bytes: 10 }));
  await choose("Choose files", [textFile("a.txt"), textFile("too much.txt")]);
  await see("Sent 1 file.");
  await see("There is no room for this file.");
});
