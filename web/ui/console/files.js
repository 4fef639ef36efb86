// Files and Bin: one <attache-area>.
import { h } from "../shared/dom.js";
import { nameForm, switcher } from "./names.js";
import { blank, heading, words } from "./parts.js";
import { go } from "./route.js";
import { adminKey, session, tenantPath } from "./session.js";

/** @import { AreaElement } from "../elements/area/element.js" */
/** @import { Route } from "./route.js" */

/** Each area keeps its folder and its uploads while the user is away. @type {Map<string, AreaElement>} */
const visited = new Map();

session.addEventListener("change", () => {
  for (const element of visited.values()) element.token = null;
  visited.clear();
});

/**
 * @param {string} tenant
 * @param {string} area
 * @param {string} view
 */
function areaElement(tenant, area, view) {
  const path = tenantPath(tenant, "areas", area);
  const element = visited.get(path) ?? /** @type {AreaElement} */ (h("attache-area", { tenant, area }));
  visited.set(path, element);
  element.token = adminKey();
  if (element.getAttribute("view") === view) element.refresh();
  else element.setAttribute("view", view);
  return element;
}

/**
 * @param {Route & {tenant: string}} route
 * @param {AbortSignal} signal
 * @param {(route: Route) => void} onMove for when the element itself goes from Files to Bin, or back
 */
export function filesScreen({ screen, tenant, area }, signal, onMove) {
  /** @param {string} name */
  const onChoose = (name) => go({ screen, tenant, area: name });
  if (!area) {
    const text = "An area holds folders and documents, such as those of one project. Name the first one.";
    const form = nameForm({ label: "Area", value: "documents", action: "Continue", primary: true }, onChoose);
    return [heading(words(screen)), blank("folder", "No areas yet", text, form)];
  }
  const element = areaElement(tenant, area, screen);
  const areas = switcher({ noun: "Area", current: area, listPath: tenantPath(tenant, "areas"), onChoose });
  const top = heading(words(screen), areas);
  const observer = new MutationObserver(() => {
    const view = element.getAttribute("view");
    if (!view || view === screen) return;
    screen = view;
    top.querySelector("h1")?.replaceChildren(words(screen));
    onMove({ screen, tenant, area });
  });
  observer.observe(element, { attributeFilter: ["view"] });
  signal.addEventListener("abort", () => observer.disconnect());
  return [top, h("div", { class: "area" }, element)];
}
