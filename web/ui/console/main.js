// Shows the screen that the address names, or the sign-in form.
import { AttacheError } from "../shared/server.js";
import { fill, h } from "../shared/dom.js";
import { closeDialogs } from "./dialogs.js";
import { erasureProgress } from "./erasure.js";
import { scopedTenant } from "./links.js";
import { nameForm } from "./names.js";
import { blank, button, explain, heading, words } from "./parts.js";
import { currentRoute, go, href, rewrite } from "./route.js";
import { SCREENS } from "./screens.js";
import { adminKey, findTenant, page, redeem, session, tenantPath } from "./session.js";
import { Shell } from "./shell.js";
import { showSignIn } from "./sign-in.js";

/** @import { Route } from "./route.js" */

/** @type {Shell | null} */
let shell = null;
let visit = new AbortController();

/** @param {string} listPath */
async function firstName(listPath) {
  const { items } = await page(listPath, { limit: "10" });
  return /** @type {string | undefined} */ ((items.find(({ erasing }) => !erasing) ?? items[0])?.name);
}

/**
 * Fills in the tenant and the area that the address leaves open.
 * @param {Route} route
 * @returns {Promise<Route>}
 */
async function withDefaults(route) {
  const tenant = route.tenant || (await firstName("v1/tenants"));
  if (!tenant || route.area || !["files", "bin"].includes(route.screen)) return { ...route, tenant };
  return { ...route, tenant, area: await firstName(tenantPath(tenant, "areas")) };
}

/** @param {Route} reached */
function onMove(reached) {
  if (href(reached) !== location.hash) history.pushState(null, "", href(reached));
  shell?.point(reached);
}

/**
 * @param {Route} route
 * @param {AbortSignal} signal ends when the user leaves the screen
 */
async function build(route, signal) {
  const { screen, tenant = "" } = route;
  const { inTenant, build: draw } = SCREENS[screen];
  if (inTenant === "always" && !tenant) return welcome(screen);
  const isInTenant = inTenant === "always" || (inTenant === "by scope" && scopedTenant(route));
  const known = isInTenant && (await findTenant(tenant));
  signal.throwIfAborted();
  if (known && known.erasing) return [heading(words(screen)), await erasureProgress(tenant, signal)];
  const notice = `“${tenant}” is a new tenant. It begins with its first file, setting or key.`;
  const content = await draw({ ...route, tenant }, { signal, onMove });
  return [known === null && h("p", { class: "notice" }, notice), ...content];
}

/** @param {string} screen */
function welcome(screen) {
  const text = "Every file belongs to a tenant, such as one of your customers. Name the first one to begin.";
  const form = nameForm({ label: "Tenant", value: "demo", action: "Continue", primary: true }, (tenant) =>
    go({ screen, tenant }),
  );
  return [heading(words(screen)), blank("folder", "Welcome to Attaché", text, form)];
}

/** @param {Shell} frame */
async function showScreen(frame) {
  const { signal } = visit;
  let route = currentRoute();
  if (!Object.hasOwn(SCREENS, route.screen)) route.screen = "files";
  frame.point(route);
  fill(frame.content, h("p", { class: "loading", role: "status" }, "Loading…"));
  let nodes;
  try {
    route = await withDefaults(route);
    if (signal.aborted) return;
    rewrite(route);
    frame.point(route);
    nodes = await build(route, signal);
  } catch (error) {
    const again = button("Try again", () => show());
    nodes = [heading(words(route.screen)), blank("alert", "This could not be loaded", explain(error), again)];
  }
  if (signal.aborted) return;
  fill(frame.content, nodes);
  frame.content.querySelector("h1")?.focus();
}

/** @param {string} [notice] for the sign-in form */
function show(notice) {
  visit.abort();
  visit = new AbortController();
  closeDialogs();
  if (adminKey()) return showScreen((shell ??= new Shell()));
  shell?.close();
  shell = null;
  showSignIn(notice);
}

async function followAddress() {
  const code = location.hash.match(/^#signin=(.*)/)?.[1];
  if (code === undefined) return show();
  rewrite({ screen: "files" });
  try {
    await redeem(code);
  } catch (error) {
    const spent = error instanceof AttacheError && error.status === 401;
    show(spent ? "This link has been used or has expired. Sign in with the key instead." : explain(error));
  }
}

session.addEventListener("change", (event) => show(/** @type {CustomEvent} */ (event).detail));
window.addEventListener("hashchange", followAddress);
followAddress();
