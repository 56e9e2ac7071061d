import js from "@eslint/js";

// tsc knows the browser's globals, and reports undefined names itself.
export default [{ ignores: ["pages/lib"] }, js.configs.recommended, { rules: { "no-undef": "off" } }];
