import js from "@eslint/js";

// tsc knows Node's globals, and reports undefined names itself.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
