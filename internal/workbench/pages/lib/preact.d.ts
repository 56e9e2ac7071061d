// The types of the bundle beside this file, which holds Preact, its hooks and htm.
export { html, render } from "htm/preact";
export { useEffect, useRef, useState } from "preact/hooks";
