import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/*.bundle.js"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.nodeBuiltin, BEDSIT_BINARY: "readonly" } },
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "prefer-const": "error",
    },
  },
];
