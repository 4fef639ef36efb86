import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Build nodes with h(), so that a user's text can never become markup.",
}));

// Paths start at the repository's root, where `npm run check` runs eslint.
export default [
  { ignores: ["web/client", "clients/js/types"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "smart"],
      "max-len": ["error", { code: 110 }],
      "max-lines": ["error", 400],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-restricted-properties": ["error", ...markupSinks],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["web/tests/**", "web/bench/**", "clients/js/src/node.js", "examples/node/**"],
    languageOptions: { globals: globals.node },
  },
];
