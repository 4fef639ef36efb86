import { AttacheError, Client, verifyWebhook } from "@attache/client";
import express from "express";
import { page } from "./page.js";

const { ATTACHE_URL = "http://127.0.0.1:7070", ATTACHE_KEY, PORT = "3000" } = process.env;
if (!ATTACHE_KEY) throw new Error("Set ATTACHE_KEY to the content of attache-data/admin.key.");
const ORIGIN = `http://127.0.0.1:${PORT}`;
// A real application takes these from its sign-in, and guards its forms against other sites.
const [TENANT, USER] = ["acme", "u7"];

const attache = new Client(ATTACHE_URL, ATTACHE_KEY);
const tenant = attache.tenant(TENANT).actingAs(USER);
const application = tenant.record("application", USER);

await attache.declare("application", { resume: { accept: [".pdf", ".txt"], max_files: 1 } });
const folder = await ownFolder();
const folderScope = `areas/people/entries/${folder}`;
const { secret } = await subscribe(`${ORIGIN}/webhook`);
/** By the event's id, since a webhook can come twice. @type {Map<string, string>} */
const activity = new Map();

async function ownFolder() {
  try {
    return (await tenant.area("people").createFolder(USER)).id;
  } catch (error) {
    if (error instanceof AttacheError && error.existingId) return error.existingId;
    throw error;
  }
}

/**
 * A secret is shown only once, and this application stores nothing, so each start makes a new webhook.
 * @param {string} url
 */
async function subscribe(url) {
  for (const old of await tenant.webhooks.list().all()) {
    if (old.url === url) await tenant.webhooks.delete(old.id);
  }
  return tenant.webhooks.create({ url, types: ["file.attached", "entry.created"] });
}

/** @param {{problem?: string, shareUrl?: string}} [news] */
async function render(news) {
  const { data, fields } = await application.get({ links: true });
  const saved = { title: String(data?.title ?? ""), files: fields.resume?.files ?? [] };
  const script = attache.resolve("elements.js");
  return page({ script, tenant: TENANT, ...saved, activity: [...activity.values()], ...news });
}

const app = express();

app.get("/", async (_, response) => response.send(await render()));

// The browser gets the user's own folder, and nothing beside it. `write` also lets the form stage files.
app.get("/token", async (_, response) => {
  const token = await tenant.token({ subject: USER, scope: [folderScope], can: ["read", "write", "delete"] });
  response.set("Cache-Control", "no-store").json(token);
});

// The form sends ids: of the file that is saved already, or of a new upload.
app.post("/application", express.urlencoded(), async (request, response) => {
  const { fields, etag } = await application.get();
  const saved = fields.resume?.files.map(({ id }) => id) ?? [];
  const resume = [request.body.resume ?? []].flat().map((id) => {
    return saved.includes(id) ? { keep: id } : { upload: id };
  });
  try {
    await application.save({ data: { title: request.body.title }, files: { resume } }, { ifMatch: etag });
    response.redirect(303, "/");
  } catch (error) {
    if (!(error instanceof AttacheError) || error.status < 400 || error.status >= 500) throw error;
    response.status(422).send(await render({ problem: error.message }));
  }
});

app.post("/share", async (_, response) => {
  const expires_at = new Date(Date.now() + 7 * 24 * 3600 * 1000);
  const share = await tenant.shares.create({ scope: folderScope, can: ["read"], expires_at, subject: USER });
  response.send(await render({ shareUrl: share.url }));
});

// The signature is over the bytes as they came, so the body must not be parsed first.
app.post("/webhook", express.raw({ type: () => true }), async (request, response) => {
  const event = await verifyWebhook(secret, request.body, request.headers).catch(() => null);
  if (event) activity.set(event.id, `${event.actor} added ${(event.entry ?? event.file)?.name}`);
  response.sendStatus(event ? 204 : 401);
});

app.listen(Number(PORT), "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`Open ${ORIGIN}`);
});
