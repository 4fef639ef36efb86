// A real server and a real browser for the tests.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

export const binary =
  process.env.ATTACHE_BINARY ?? fileURLToPath(new URL("../../target/debug/attache", import.meta.url));

/** Reads the address from the banner and, if one is due, the sign-in link. */
async function readBanner(stdout, printsLink) {
  let url;
  for await (const line of createInterface({ input: stdout })) {
    url ??= line.match(/http:\/\/127\.0\.0\.1:\d+/)?.[0];
    const signInLink = line.match(/http:\S+#signin=[\w-]+/)?.[0];
    if (url && (signInLink || !printsLink)) return { url, signInLink };
  }
  return null;
}

/**
 * Starts a server. To restart one, `kill()` it and pass its `data` and its address as `listen`.
 * `stop()` also removes the directories that this call made.
 */
export async function startServer({ flags = [], data, listen = "127.0.0.1:0", printsLink } = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "attache-web-"));
  const failpoints = join(scratch, "failpoints");
  mkdirSync(failpoints);
  data ??= join(scratch, "data");
  const keyFile = join(data, "admin.key");
  printsLink ??= !existsSync(keyFile);

  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("ATTACHE_"));
  const child = spawn(binary, ["serve", "--data", data, "--listen", listen, ...flags], {
    env: { ...Object.fromEntries(inherited), ATTACHE_FAILPOINTS: failpoints },
    stdio: ["ignore", "pipe", "pipe"],
  });
  await once(child, "spawn");
  const closed = once(child, "close");
  const killNow = () => child.kill("SIGKILL");
  process.once("exit", killNow);
  let log = "";
  child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-4000)));

  const giveUp = setTimeout(killNow, 30_000);
  const banner = await readBanner(child.stdout, printsLink);
  clearTimeout(giveUp);
  child.stdout.resume();
  if (!banner) {
    await closed;
    throw new Error(`The server did not start:\n${log}`);
  }
  const key = readFileSync(keyFile, "utf8").trim();

  /** Calls the API with the admin key. Text and bytes are sent as they are, anything else as JSON. */
  async function call(method, path, body) {
    const asIs = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(new URL(path, banner.url), {
      method,
      headers: { authorization: `Bearer ${key}`, ...(asIs ? {} : { "content-type": "application/json" }) },
      body: asIs ? body : JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : null;
  }

  async function kill() {
    process.off("exit", killNow);
    killNow();
    await closed;
  }

  async function stop() {
    await kill();
    rmSync(scratch, { recursive: true, force: true });
  }

  return { ...banner, key, data, failpoints, call, kill, stop };
}

export const IN_FIREFOX = process.env.TEST_BROWSER === "firefox";
/** The options of a test that needs what only Chromium's debugger can do. */
export const CHROMIUM_ONLY = { skip: IN_FIREFOX };

const HEADLESS_SHELL = "/usr/bin/chromium-headless-shell";

export function launchBrowser({ showsPdfs = false } = {}) {
  // This channel drives a stock Firefox, through WebDriver BiDi. Playwright 1.65 asks more than the ESR has.
  const stock = { channel: "moz-firefox", executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr" };
  // The panel of downloads would take the keyboard.
  const firefoxUserPrefs = { "browser.download.alwaysOpenPanel": false };
  if (IN_FIREFOX) return firefox.launch({ ...stock, firefoxUserPrefs });
  const whole = process.env.CHROMIUM ?? "/usr/bin/chromium";
  const executablePath = !showsPdfs && existsSync(HEADLESS_SHELL) ? HEADLESS_SHELL : whole;
  return chromium.launch({ executablePath, args: ["--no-sandbox"] });
}

/** What axe rates serious or critical, one line for each element at fault. */
export async function seriousViolations(page) {
  // Evaluated through the debugger, which the page's Content-Security-Policy does not bind.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    window.axe.run({ iframes: false, preload: false, resultTypes: ["violations"] }),
  );
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
}

/** A port that nothing listens on just now. */
export async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}
