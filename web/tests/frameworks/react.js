// An edit form and a record's field, as a React 19 application would write them.
import { createElement as h, useActionState, useState } from "react";
import { createRoot } from "react-dom/client";

const { tenant } = document.querySelector("#root").dataset;
const common = { tenant, "token-url": "/token" };

function Edit({ saved }) {
  const [files, setFiles] = useState(saved);
  const [outcome, action] = useActionState(async (_, form) => {
    return form.get("title") ? `Saved ${form.getAll("extras").length} files` : "The title is missing";
  }, "");
  const onchange = (event) => setFiles(event.detail.files);
  const field = { ...common, name: "extras", multiple: true, disabled: false, files, onchange };
  return h(
    "form",
    { action },
    h("input", { name: "title", "aria-label": "Title" }),
    h("attache-field", field),
    h("button", null, "Save"),
    h("output", null, outcome),
  );
}

function Resume() {
  const [job, setJob] = useState(42);
  return h(
    "section",
    null,
    h("attache-field", { ...common, key: job, record: `job/${job}`, field: "resume" }),
    [42, 43].map((each) => h("button", { key: each, onClick: () => setJob(each) }, `Job ${each}`)),
  );
}

const saved = [{ id: "kept", name: "kept.txt", size: 4, media_type: "text/plain" }];
createRoot(document.querySelector("#root")).render(h("div", null, h(Edit, { saved }), h(Resume)));
