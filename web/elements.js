import { AreaElement } from "./ui/elements/area/element.js";
import { FieldElement } from "./ui/elements/field/element.js";

if (!customElements.get("attache-area")) customElements.define("attache-area", AreaElement);
if (!customElements.get("attache-field")) customElements.define("attache-field", FieldElement);
