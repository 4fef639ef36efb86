import { AreaElement } from "./ui/elements/area/element.js";
import { FieldElement } from "./ui/elements/field/element.js";

export { ENGLISH as strings } from "./ui/elements/strings.js";
export { cancelUploads, unfinishedUploads } from "./ui/elements/upload/queue.js";
export { translate } from "./ui/elements/words.js";

if (!customElements.get("attache-area")) customElements.define("attache-area", AreaElement);
if (!customElements.get("attache-field")) customElements.define("attache-field", FieldElement);
