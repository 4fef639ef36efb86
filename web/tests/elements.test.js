// The elements' tests share one browser and one server, since starting those is what takes time.
import "./elements/area.js";
import "./elements/browsing.js";
import "./elements/documents.js";
import "./elements/field.js";
import "./elements/frameworks.js";
import "./elements/keyboard.js";
import "./elements/preview.js";
import "./elements/share.js";
import "./elements/uploads.js";
