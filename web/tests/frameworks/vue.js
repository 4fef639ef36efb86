// A form and an area, as a Vue application would write them.
import { createApp, h, reactive } from "vue";

const { tenant } = document.querySelector("#root").dataset;
const common = { tenant, "token-url": "/token" };
const state = reactive({
  isLocked: false,
  files: [{ id: "kept", name: "kept.txt", size: 4, media_type: "text/plain" }],
  project: "p1",
  folder: null,
});

const render = () => [
  h("form", [
    h("attache-field", {
      ...common,
      name: "extras",
      multiple: true,
      required: false,
      disabled: state.isLocked,
      files: state.files,
      onChange: ({ detail }) => (state.files = detail.files),
    }),
  ]),
  h("output", state.files.map(({ name }) => name).join(" and ")),
  h("button", { onClick: () => (state.isLocked = !state.isLocked) }, "Lock"),
  h("button", { onClick: () => Object.assign(state, { project: "p2", folder: null }) }, "Next project"),
  h("attache-area", {
    ...common,
    area: state.project,
    folder: state.folder,
    onNavigate: ({ detail }) => (state.folder = detail.folder),
  }),
];
createApp({ render }).mount("#root");
