// How soon a folder of 10,000 documents shows, and how long scrolling through it blocks the page.
// Run it with `node bench/folder.js [DIRECTORY]`; a directory keeps the documents for the next run.
// It exits 1 if a target is missed.
import { once } from "node:events";
import { createServer } from "node:http";
import { launchBrowser, startServer } from "../tests/support.js";

const DOCUMENTS = 10_000;
const BATCH = 100;
const ROUNDS = 5;
const TARGETS_MS = { firstRows: 300, block: 100 };
const TENANT = "/v1/tenants/bench";

async function fillFolder(server) {
  const headers = { authorization: `Bearer ${server.key}` };
  const { usage } = await server.call("GET", `${TENANT}/areas/big`);
  for (let first = usage.files; first < DOCUMENTS; first += BATCH) {
    const body = new FormData();
    for (let number = first; number < first + BATCH; number += 1) {
      body.append("file", new Blob([`Report ${number}`]), `report-${String(number).padStart(5, "0")}.txt`);
    }
    const target = `${server.url}${TENANT}/areas/big/documents`;
    const response = await fetch(target, { method: "POST", headers, body });
    const answer = await response.text();
    if (!response.ok) throw new Error(answer);
  }
}

/** In the page: times from adding the element until its rows are painted, and loading the script before. */
async function openFolder({ script, token, layout }) {
  const frame = () => new Promise(requestAnimationFrame);
  const started = performance.now();
  await import(script);
  const loaded = performance.now();
  const area = Object.assign(document.createElement("attache-area"), { token });
  area.setAttribute("tenant", "bench");
  area.setAttribute("area", "big");
  area.setAttribute("layout", layout);
  area.style.setProperty("--attache-height", "760px");
  document.body.append(area);
  while (!area.shadowRoot.querySelector(".item")) await frame();
  await frame();
  return { script: loaded - started, firstRows: performance.now() - loaded };
}

/** In the page: scrolls a screen each frame. The longest gap between frames bounds any blocking. */
async function scrollToEnd(documents) {
  const scroller = document.querySelector("attache-area").shadowRoot.querySelector(".scroller");
  const seen = new Set();
  let [block, mostNodes] = [0, 0];
  for (let before = performance.now(); seen.size < documents; ) {
    await new Promise(requestAnimationFrame);
    const now = performance.now();
    [block, before] = [Math.max(block, now - before), now];
    const rows = scroller.querySelectorAll(".item .name");
    for (const row of rows) seen.add(row.textContent);
    mostNodes = Math.max(mostNodes, rows.length);
    scroller.scrollTop += scroller.clientHeight;
  }
  return { block, mostNodes };
}

async function measure(token, layout) {
  const openings = [];
  let page;
  for (let round = 0; round < ROUNDS; round += 1) {
    await page?.close();
    // Each page has a context of its own, so nothing is cached.
    page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    await page.goto(origin);
    openings.push(await page.evaluate(openFolder, { script: `${server.url}/elements.js`, token, layout }));
  }
  const { block, mostNodes } = await page.evaluate(scrollToEnd, DOCUMENTS);
  await page.close();

  const sorted = (name) => openings.map((opening) => Math.round(opening[name])).sort((a, b) => a - b);
  const firstRows = sorted("firstRows");
  console.log(`As a ${layout}`);
  console.log(`Loading the script, uncached: ${sorted("script").join(", ")} ms`);
  console.log(`First rows: ${firstRows.join(", ")} ms (target ${TARGETS_MS.firstRows})`);
  console.log(`Longest frame while scrolling: ${Math.round(block)} ms (target ${TARGETS_MS.block})`);
  console.log(`Rows in the page at once: ${mostNodes} of ${DOCUMENTS}`);
  if (firstRows.at(-1) > TARGETS_MS.firstRows || block > TARGETS_MS.block) process.exitCode = 1;
}

const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<body>"));
await once(site.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${site.address().port}`;
const server = await startServer({ flags: ["--cors-origin", origin], data: process.argv[2] });
let browser;
try {
  await fillFolder(server);
  const grant = { subject: "reader", scope: ["areas/big"], can: ["read", "write", "delete"] };
  const { token } = await server.call("POST", `${TENANT}/tokens`, grant);
  browser = await launchBrowser();
  for (const layout of ["list", "grid"]) await measure(token, layout);
} finally {
  await browser?.close();
  await server.stop();
  site.close();
}
