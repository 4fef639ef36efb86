// What a preview makes of each kind of file.
import assert from "node:assert/strict";
import { test } from "node:test";
import { area, button, open, openPageIn, page, server } from "../application.js";
import { CHROMIUM_ONLY, launchBrowser } from "../support.js";

async function preview(name, content) {
  await server.call("POST", `${area}/documents?name=${name}`, content);
  await open(`<attache-area area="p1" token-url="/token"></attache-area>`);
  await button(name).click();
}

/** An uncompressed grey square. */
function tiff(side) {
  const PIXELS_AT = 128;
  const tags = { 256: side, 257: side, 258: 8, 259: 1, 262: 1, 273: PIXELS_AT, 278: side, 279: side * side };
  const file = Buffer.alloc(PIXELS_AT + side * side).fill(0x80, PIXELS_AT);
  file.write("II*\0\x08\0\0\0\x08", "latin1");
  Object.entries(tags).forEach(([tag, value], index) => {
    const words = [Number(tag), 3, 1, 0, value];
    words.forEach((word, at) => file.writeUInt16LE(word, 10 + index * 12 + at * 2));
  });
  return file;
}

test("text is readable in its usual encodings and formats", async () => {
  const text = "city: Zürich";
  const utf16 = () => Buffer.from(`\ufeff${text}`, "utf16le");
  const files = {
    "western.csv": Buffer.from(text, "latin1"),
    "little.txt": utf16(),
    "big.txt": utf16().swap16(),
    "settings.yaml": text,
  };
  for (const [name, content] of Object.entries(files)) {
    await preview(name, content);
    assert.equal(await page.locator("pre").textContent(), text, name);
  }
});

test("a long text that is cut within a character is still UTF-8", async () => {
  await preview("long.txt", `xxx${"ü ü\n".repeat(50_000)}`);
  assert.match(await page.locator("pre").textContent(), /^xxxü ü\n[ü \n]+These are the first/);
});

test("a TIFF is shown, though the browser cannot draw one", async () => {
  await preview("scan.tif", tiff(40));
  const image = page.getByRole("img", { name: "scan.tif" });
  assert.equal(await image.evaluate((it) => it.decode().then(() => it.naturalWidth)), 40);
});

test("a PDF is opened by the browser's viewer, and closed by Escape", CHROMIUM_ONLY, async (t) => {
  const browser = await launchBrowser({ showsPdfs: true });
  t.after(() => browser.close());
  await page.close();
  await openPageIn(browser);
  const leaf = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]>>";
  const objects = ["<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R 4 0 R]/Count 2>>", leaf, leaf];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join("");
  const opened = page.waitForEvent("framenavigated", (frame) => frame.url().startsWith("chrome-extension:"));
  await preview("plan.pdf", `%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`);
  await (await opened).locator("#pagelength", { hasText: "2" }).waitFor({ state: "attached" });
  await page.locator("iframe").click();
  await button("Close").and(page.locator(":focus")).waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
});
