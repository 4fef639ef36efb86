// Files and Bin: one <attache-area>.
import { h } from "../shared/dom.js";
import { searchAmong, switcher } from "./chooser.js";
import { nameForm } from "./names.js";
import { blank, heading, words } from "./parts.js";
import { go } from "./route.js";
import { adminKey, gather, session, tenantPath } from "./session.js";

/** @import { AreaElement } from "../elements/area/element.js" */
/** @import { Route } from "./route.js" */

/** Each area keeps its uploads while the user is away. @type {Map<string, AreaElement>} */
const visited = new Map();

session.addEventListener("change", () => {
  for (const element of visited.values()) element.token = null;
  visited.clear();
});

/** @param {Route & {tenant: string, area: string}} route */
function areaElement({ screen, tenant, area, folder }) {
  const path = tenantPath(tenant, "areas", area);
  const known = visited.get(path);
  const element = known ?? /** @type {AreaElement} */ (h("attache-area", { tenant, area }));
  visited.set(path, element);
  element.token = adminKey();
  element.setAttribute("view", screen);
  if (folder) element.setAttribute("folder", folder);
  else element.removeAttribute("folder");
  known?.refresh();
  return element;
}

/**
 * @param {Route & {tenant: string}} route
 * @param {import("./screens.js").Visit} visit
 */
export function filesScreen({ screen, tenant, area, folder }, { onMove }) {
  /** @param {string} name */
  const onChoose = (name) => go({ screen, tenant, area: name });
  if (!area) {
    const text = "An area holds folders and documents, such as those of one project. Name the first one.";
    const form = nameForm({ label: "Area", value: "documents", action: "Continue", primary: true }, onChoose);
    return [heading(words(screen)), blank("folder", "No areas yet", text, form)];
  }
  const startSearch = () => searchAmong(gather(tenantPath(tenant, "areas")));
  const top = heading(words(screen), switcher({ noun: "Area", current: area, startSearch, onChoose }));
  /** @param {CustomEvent<{view: string, folder: string | null}>} event */
  const onnavigate = ({ detail }) => {
    screen = detail.view;
    top.querySelector("h1")?.replaceChildren(words(screen));
    onMove({ screen, tenant, area, folder: detail.folder ?? undefined });
  };
  return [top, h("div", { class: "area", onnavigate }, areaElement({ screen, tenant, area, folder }))];
}
