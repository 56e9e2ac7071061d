// Charts over time, drawn by uPlot in the theme's colours.
import { html, useEffect, useRef } from "./lib/preact.js";

/** @typedef {{label: string, tone: string, values: (number | null)[]}} Series */
/** @typedef {{times: number[], series: Series[], spell: (n: number) => string, daily?: boolean}} Plot */

const height = 185;
const halfDay = 43200;

/** A canvas knows no CSS variables. @param {HTMLElement} within @param {string} name */
function colour(within, name) {
  within.style.color = `var(--${name})`;
  const resolved = getComputedStyle(within).color;
  within.style.color = "";
  return resolved;
}

/** @param {HTMLElement} box @param {Plot} plot */
function draw(box, { times, series, spell, daily }) {
  const axis = { stroke: colour(box, "faint"), grid: { stroke: colour(box, "line"), width: 1 }, ticks: { show: false }, font: "11px system-ui" };
  const day = uPlot.fmtDate("{MMM} {D}");
  /** @param {Series} one @returns {import("uplot").Series} */
  function style({ label, tone }) {
    const stroke = colour(box, tone);
    const shape = daily ? { fill: stroke, width: 0, paths: uPlot.paths.bars?.({ size: [0.7, 40] }) } : { fill: stroke.replace(")", ", 0.12)"), width: 2 };
    return { label, stroke, ...shape, points: { show: !daily && times.length < 3 }, value: (_, n) => (n === null ? "–" : spell(n)) };
  }
  /** @type {import("uplot").Options} */
  const options = {
    width: box.clientWidth,
    height,
    scales: {
      x: daily ? { range: (_, first, last) => [first - halfDay, last + halfDay] } : {},
      y: { range: (_, __, most) => [0, most > 0 ? most * 1.1 : 1] },
    },
    axes: [
      { ...axis, grid: { show: false }, ...(daily && { size: 30, incrs: [1, 2, 7, 14, 30, 90, 360].map((n) => n * 86400), values: (_, ticks) => ticks.map((t) => day(new Date(t * 1000))) }) },
      { ...axis, size: 72, values: (_, ticks) => ticks.map(spell) },
    ],
    series: [daily ? { label: "Day", value: "{YYYY}-{MM}-{DD}" } : { value: "{HH}:{mm}:{ss}" }, ...series.map(style)],
  };
  return new uPlot(options, [times, ...series.map(({ values }) => values)], box);
}

/** @param {Plot} plot */
export function Chart(plot) {
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    const box = element.current;
    if (!box) return undefined;
    let chart = draw(box, plot);
    const sizes = new ResizeObserver(() => chart.setSize({ width: box.clientWidth, height }));
    const redraw = () => {
      chart.destroy();
      chart = draw(box, plot);
    };
    sizes.observe(box);
    addEventListener("theme", redraw);
    return () => {
      removeEventListener("theme", redraw);
      sizes.disconnect();
      chart.destroy();
    };
  }, [JSON.stringify([plot.times, plot.series])]);
  return html`<div class="chart" ref=${element} role="img" aria-label="A chart of ${plot.series.map(({ label }) => label).join(" and ")}" />`;
}
