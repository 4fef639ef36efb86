// The client's peak memory while it moves a large file up and down in Node.
// Run it on Linux with `node web/bench/transfer.js [MIB]`.
// It exits 1 if the target is missed or the bytes differ.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { startServer } from "../tests/support.js";

const TARGET_MIB = 100;
const sizeMib = Number(process.argv[2] ?? 2048);

// A process of its own, so that the figure holds nothing but Node and the client. Not `maxRSS`, which a
// child inherits from its parent.
const PROGRAM = `
  import { createReadStream, readFileSync } from "node:fs";
  import { Client } from ${JSON.stringify(new URL("../client/node.js", import.meta.url))};
  const { URL, KEY, FILE } = process.env;
  const film = new Client(URL, KEY).tenant("bench").record("film", 1);
  const peak = () => readFileSync("/proc/self/status", "utf8").match(/VmHWM:\\s*(\\d+)/)[1] / 1024;
  const atStart = peak();
  await film.attach("reel", createReadStream(FILE));
  const afterUpload = peak();
  await film.field("reel").download(FILE + ".back");
  console.log(JSON.stringify({ atStart, afterUpload, afterDownload: peak() }));`;

const server = await startServer();
try {
  const file = join(server.data, "..", "film.bin");
  for (let written = 0; written < sizeMib; written += 1) appendFileSync(file, randomBytes(1024 * 1024));
  const env = { URL: server.url, KEY: server.key, FILE: file };
  const peaks = JSON.parse(execFileSync(process.execPath, ["--input-type=module"], { env, input: PROGRAM }));
  execFileSync("cmp", [file, `${file}.back`]);
  console.log(`Peak resident memory of Node ${process.version} with a file of ${sizeMib} MiB:`);
  for (const [when, mib] of Object.entries(peaks)) console.log(`  ${when}: ${mib.toFixed(1)} MiB`);
  process.exitCode = peaks.afterDownload <= TARGET_MIB ? 0 : 1;
} finally {
  await server.stop();
}
