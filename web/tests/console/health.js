// The console's Health screen.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  assertAccessible, attach, bucket, button, gone, heading, holdBack, link, lookAgain, open, page, see,
  server, useClock,
} from "./harness.js";
import { binary } from "../support.js";

const alarms = () => page.locator(".card", { has: heading("Alarms") });
const allIsWell = () => page.getByText("All is well").isVisible();

/** What a program prints, whatever its exit status. */
function run(program, args, options) {
  return new Promise((resolve) => execFile(program, args, options, (_, out, log) => resolve(out + log)));
}

async function runNow(job) {
  await button(`Run now: ${job}`).click();
  await page.locator(".card", { has: heading(job) }).getByText("Finished.").waitFor();
}

/** Spoils every request to the bucket, until the function that it returns is called. */
function spoilBucket(fault) {
  const again = (...exchange) => {
    bucket.spoil(/./, again);
    return fault(...exchange);
  };
  bucket.spoil(/./, again);
  return () => bucket.planned.splice(0);
}

async function seeRecovery() {
  while ((await server.call("GET", "v1/admin/status")).needs_review) await page.waitForTimeout(100);
  await lookAgain();
  await see("All is well");
}

export function healthTests({ isLocal, once, withServices }) {
  test("a dead letter names its file, is an alarm, and says when it has failed again", async (t) => {
    const record = "v1/tenants/unlucky/records/job/1";
    const file = await attach(record, "resume", "stuck.txt");
    await server.call("PATCH", "v1/settings", { "cleanup.max_attempts": 1 });
    t.after(() => server.call("PATCH", "v1/settings", { "cleanup.max_attempts": null }));
    await server.call("DELETE", `${record}/files/${file.id}`);
    const failpoint = join(server.failpoints, "store.relocate");
    writeFileSync(failpoint, `fail ${file.id}`);

    await open("health", { tenant: "unlucky" });
    await see("All is well");
    await runNow("Cleanup");
    await page.getByRole("img", { name: /\b1 failed/ }).waitFor();
    await see("An injected fault");
    assert.match(await alarms().innerText(), /^Alarms\s+Cleanup gave up on 1 file.\s+It clears when/);
    await assertAccessible();
    await link("records/job/1").click();
    await heading("job/1").waitFor();
    await see("Needs review: 1 dead letter.");

    await link("Review").click();
    await button("Retry stuck.txt").click();
    await see("back in the queue");
    await runNow("Cleanup");
    await see("Failed again");
    assert.equal(await page.getByText("back in the queue").count(), 0);

    rmSync(failpoint);
    await button("Retry stuck.txt").click();
    await see("back in the queue");
    await page.locator(".banner").waitFor({ state: "detached" });
    await runNow("Cleanup");
    await gone("back in the queue");
    assert.equal((await server.call("GET", `v1/tenants/unlucky/files/${file.id}`)).state, "retired");
  });

  test("an alarm says what clears it, and its command runs as printed", async () => {
    const [, name] = server.database?.match(/(\w+)$/) ?? [];
    const stray = `${isLocal ? join(server.data, "files") : `${bucket.url}/attache/${name}`}/stray.txt`;
    const signed = ["-sf", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "attache:attache-secret"];
    const onBucket = (method) =>
      run("curl", [...signed, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-X", method, "-d", "", stray]);
    await (isLocal ? writeFileSync(stray, "No row knows this.") : onBucket("PUT"));
    await open("health");
    await runNow("Reconciliation");
    await see("Needs review: 1 alarm.");
    await see("It clears when a reconciliation finds nothing");
    assert.deepEqual(await page.locator(".report .error").allTextContents(), ["Unknown1"]);

    const command = await alarms().locator("code").first().innerText();
    assert.equal((await alarms().innerText()).includes("the database's URL in ATTACHE_DATABASE"), !isLocal);
    const env = { ...process.env, PATH: `${dirname(binary)}:${process.env.PATH}` };
    if (server.database) env.ATTACHE_DATABASE = server.database;
    assert.match(await run("sh", ["-c", command], { cwd: "/", env }), /stray\.txt/);

    await (isLocal ? rmSync(stray) : onBucket("DELETE"));
    await runNow("Reconciliation");
    await see("All is well");
  });

  test("a server that hangs is not called well, and its requests are given up", once, async (t) => {
    await useClock(t);
    await open("health", { tenant: "acme" });
    await see("All is well");
    const status = await holdBack(/admin\/status/, "GET");
    await lookAgain();
    await status.arrived;
    await page.clock.fastForward(5000);
    await see("These figures are not current. The server is not answering.");
    assert.equal(await allIsWell(), false);
    status.release();
    await see("All is well");

    const settings = await holdBack(/v1\/settings/, "GET");
    await link("Settings").click();
    await settings.arrived;
    await page.clock.fastForward(30_000);
    await see("The server did not answer within 30 seconds.");
    settings.release();
    await button("Try again").click();
    await heading("Quota").waitFor();
  });

  test("a bucket that refuses shows before any user has met it", withServices, async () => {
    await open("health");
    await see("All is well");
    const denial = "<Error><Code>AccessDenied</Code><Message>Access Denied.</Message></Error>";
    const mend = spoilBucket((_, response) => response.writeHead(403).end(denial));
    await lookAgain();
    await alarms().getByText("once the store works again").waitFor();
    assert.match(await alarms().innerText(), /denied|refuse/i);
    assert.equal(await allIsWell(), false);
    mend();
    await seeRecovery();
  });

  test("a bucket that hangs is not called well", withServices, async (t) => {
    await useClock(t);
    const held = [];
    let arrive;
    const arrived = new Promise((resolve) => (arrive = resolve));
    const mend = spoilBucket((request) => arrive(held.push(request)));
    await open("health");
    await arrived;
    assert.equal(await allIsWell(), false);
    await page.clock.fastForward(5000);
    await alarms().getByText(/The store (is not answering|did not answer|cannot be used)/).waitFor();
    await page.locator(".heading").getByText("Needs review").waitFor();
    mend();
    for (const { socket } of held) socket.destroy();
    await seeRecovery();
  });
}
