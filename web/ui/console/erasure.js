// Erasing a tenant, and what stands in for its screens meanwhile.
import { fill, h } from "../shared/dom.js";
import { count, dateTime } from "../shared/format.js";
import { ask, labelled, textInput } from "./dialogs.js";
import { blank, explain } from "./parts.js";
import { poll } from "./polling.js";
import { href } from "./route.js";
import { call, findTenant, tenantPath } from "./session.js";

/** @param {string} tenant */
export function askToErase(tenant) {
  const typed = textInput({ required: true });
  const warning = "Every file, record, share, key and event of this tenant goes. This cannot be undone.";
  const body = [warning, labelled("Type the tenant's name", typed)];
  return ask({ title: `Erase “${tenant}”?`, body, action: "Erase for good", danger: true }, () => {
    if (typed.value.trim() !== tenant.trim()) throw new Error("That is not this tenant's name.");
    return call("DELETE", tenantPath(tenant));
  });
}

/**
 * @param {string} tenant
 * @param {AbortSignal} signal
 */
export async function erasureProgress(tenant, signal) {
  const progress = h("p", { role: "status" });
  const others = h("a", { class: "button", href: href({ screen: "tenants" }) }, "All tenants");
  const text = "Its files and keys are out of reach, and it takes nothing new. Cleanup erases what is left.";
  const element = blank("bin", `“${tenant}” is being erased`, text, others);
  others.before(progress);

  async function describe() {
    const erasing = (await findTenant(tenant))?.erasing;
    if (erasing) return `Since ${dateTime(erasing.since)}. ${count(erasing.files_left, "file")} left.`;
    return "Finished. Nothing of it is left, and the name is free.";
  }

  await poll({ seconds: 3, signal }, async () => {
    const latest = await describe().catch(explain);
    if (latest !== progress.textContent) fill(progress, latest);
  });
  return element;
}
