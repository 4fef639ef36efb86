// The console's Records screen.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertAccessible, attach, button, confirm, dialog, heading, input, link, open, page, see, server,
} from "./harness.js";

async function namesIn(record, field) {
  return (await server.call("GET", record)).fields[field].files.map(({ name }) => name);
}

async function declare(t, type, fields) {
  await server.call("PUT", `v1/record-types/${type}`, { fields });
  t.after(() => server.call("DELETE", `v1/record-types/${type}`));
}

export function recordsTests() {
  test("records are listed by the page, and one shows its data, its files and earlier ones", async () => {
    const jobs = "v1/tenants/hiring/records/job";
    const ids = Array.from({ length: 26 }, (_, index) => `eu/${index + 10}`);
    const save = (id) => server.call("PATCH", `${jobs}/${encodeURIComponent(id)}`, { data: { title: id } });
    await Promise.all(ids.map(save));
    const record = `${jobs}/eu%2F35`;
    const earlier = await attach(record, "resume", "draft.txt");
    await server.call("DELETE", `${record}/files/${earlier.id}`);
    await attach(record, "resume", "final.txt");

    await open("records", { tenant: "hiring" });
    assert.deepEqual(await page.locator("tbody a").allTextContents(), ids.slice(0, 25));
    await link("Next page").click();
    await link("eu/35").waitFor();
    await assertAccessible();
    await link("eu/35").click();
    await see('"title": "eu/35"');
    await page.locator("attache-field").getByText("final.txt").first().waitFor();
    const history = page.locator("details", { hasText: "draft.txt" });
    await history.getByText("draft.txt").click();
    const states = await history.locator("td:nth-child(2)").allTextContents();
    assert.deepEqual(states, ["preparing", "ready", "attached", "detached"]);
    await assertAccessible();

    await input("New field").fill("notes");
    await page.keyboard.press("Enter");
    const picker = page.getByRole("group", { name: "notes" }).locator("input[type=file]");
    await picker.setInputFiles({ name: "call.txt", mimeType: "text/plain", buffer: Buffer.from("Good.") });
    await page.locator("details", { hasText: "call.txt" }).waitFor();
    assert.equal((await server.call("GET", record)).fields.notes.count, 1);
  });

  test("a declared type is offered before it has records", async (t) => {
    await declare(t, "invoice", { scan: {} });
    await open("records", { tenant: "newcomer" });
    await link("invoice").waitFor();
    await input("Record id").fill("7");
    await page.keyboard.press("Enter");
    await heading("scan").waitFor();
  });

  test("a record's data shows every digit", async () => {
    const data = String.raw`{"id": 1234567890123456789, "list": [-1.5, null, true], "text": "n7 \"8\" \\"}`;
    await server.call("PATCH", "v1/tenants/acme/records/order/1", `{"data": ${data}}`);
    await open("records", { tenant: "acme", type: "order", id: "1" });
    const shown = await page.locator("pre").innerText();
    assert.equal(shown.replace(/\s/g, ""), data.replace(/\s/g, ""));
  });

  test("a deleted record says so, and one that was never written does not", async () => {
    const orders = "v1/tenants/acme/records/order";
    await attach(`${orders}/with-file`, "scan", "scan.txt");
    await server.call("PATCH", `${orders}/with-data`, { data: { paid: true } });
    for (const [id, expected] of [["with-file", "Deleted"], ["with-data", "Deleted"], ["unused", "Empty"]]) {
      await server.call("DELETE", `${orders}/${id}`);
      await open("records", { tenant: "acme", type: "order", id });
      assert.equal(await page.locator(".heading .chip").innerText(), expected, id);
    }
  });

  test("the file just removed heads the history, and comes back beside the others", async () => {
    const record = "v1/tenants/acme/records/album/1";
    const first = await attach(record, "photos", "first.txt");
    const later = Array.from({ length: 30 }, (_, index) => `${index}.txt`);
    await server.call("PATCH", record, {
      files: { photos: [{ keep: first.id }, ...later.map((name) => ({ copy: first.id, name }))] },
    });
    const { photos } = (await server.call("GET", record)).fields;
    const middle = photos.files.find(({ name }) => name === "27.txt");
    await server.call("DELETE", `${record}/files/${middle.id}`);
    await open("records", { tenant: "acme", type: "album", id: "1" });
    assert.equal(await page.locator("summary bdi").first().innerText(), "27.txt");
    await button("Show more").click();
    await page.locator("summary", { hasText: "first.txt" }).waitFor();
    assert.equal(await page.getByRole("button", { name: /^Bring back/ }).count(), 1);

    await button("Bring back: 27.txt").click();
    await see("keeps its other files");
    await confirm("Bring back");
    await see("“27.txt” is back in photos.");
    await page.locator("attache-field").getByText("27.txt", { exact: true }).waitFor();
    const others = later.filter((name) => name !== "27.txt");
    assert.deepEqual(await namesIn(record, "photos"), ["first.txt", ...others, "27.txt"]);
  });

  test("bringing a file back says what it would replace, and an erased one cannot return", async (t) => {
    await declare(t, "person", { portrait: { max_files: 1 }, spare: {} });
    const record = "v1/tenants/acme/records/person/1";
    const erased = await attach(record, "portrait", "erased.txt");
    await server.call("DELETE", `${record}/files/${erased.id}?permanent=true`);
    await attach(record, "portrait", "old.txt");
    await attach(record, "portrait", "new.txt");
    await open("records", { tenant: "acme", type: "person", id: "1" });
    await page.getByRole("button", { name: /^Bring back/ }).click();
    await see("it replaces “new.txt”");
    await assertAccessible();
    await dialog().getByRole("combobox").selectOption("spare");
    await confirm("Bring back");
    await see("“old.txt” is back in spare.");
    assert.deepEqual(await namesIn(record, "portrait"), ["new.txt"]);
    assert.deepEqual(await namesIn(record, "spare"), ["old.txt"]);
  });

  test("a field that its type no longer has shows its files, and takes no more", async (t) => {
    await attach("v1/tenants/acme/records/car/1", "former", "left.txt");
    await declare(t, "car", { current: {} });
    await open("records", { tenant: "acme", type: "car", id: "1" });
    const field = (name) => page.getByRole("group", { name, exact: true }).first();
    await field("former").getByText("left.txt").first().waitFor();
    await field("current").getByText(/choose|browse/i).first().waitFor();
    assert.equal(await field("former").getByText(/choose|browse/i).filter({ visible: true }).count(), 0);
    await field("former").getByRole("button", { name: "Remove left.txt" }).waitFor();
  });
}
