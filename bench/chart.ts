import { mkdirSync, writeFileSync } from "node:fs";

export type Bar = Readonly<{ label: string; value: number; target?: number }>;
export type Line = Readonly<{ label: string; points: readonly (readonly [x: number, y: number])[] }>;
/** Logarithmic, from the first tick to the last. */
export type Axis = Readonly<{ title: string; ticks: readonly number[]; format(value: number): string }>;

const folder = new URL("../docs/charts/", import.meta.url);
const width = 720;

// A chart has its own background, as a page's theme need not be the system's.
const style = `
svg{--paper:#fff;--ink:#1f2328;--grid:#d8dee4;--c0:#0969da;--c1:#1a7f37;--c2:#bc4c00;--c3:#8250df;--c4:#59636e}
@media(prefers-color-scheme:dark){
svg{--paper:#0d1117;--ink:#e6edf3;--grid:#30363d;--c0:#58a6ff;--c1:#3fb950;--c2:#f0883e;--c3:#bc8cff;--c4:#9198a1}}
text{font:13px system-ui,sans-serif;fill:var(--ink)}`;

const escaped = (text: string) => text.replace(/[<>&]/g, (found) => `&#${found.charCodeAt(0)};`);
const at = (value: number) => Math.round(value * 10) / 10;

const text = (x: number, y: number, content: string, more = "") =>
  `<text x="${at(x)}" y="${at(y)}"${more && ` style="${more}"`}>${escaped(content)}</text>`;

const path = (points: readonly (readonly number[])[], colour: string, more = "") =>
  `<path d="M${points.map((point) => point.map(at)).join(" ")}" style="fill:none;stroke:var(--${colour});${more}"/>`;

function save(name: string, title: string, height: number, shapes: readonly string[]): void {
  const lines = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${escaped(title)}</title><style>${style}</style>`,
    `<rect width="${width}" height="${height}" rx="6" style="fill:var(--paper)"/>`,
    text(16, 26, title, "font-weight:600;font-size:15px"),
    ...shapes,
    "</svg>\n",
  ];
  mkdirSync(folder, { recursive: true });
  writeFileSync(new URL(`${name}.svg`, folder), lines.join("\n"));
}

/** Writes `docs/charts/<name>.svg`: horizontal bars from zero. */
export function barChart(name: string, title: string, bars: readonly Bar[], format: (value: number) => string): void {
  const [left, top, rowHeight] = [240, 44, 28];
  const most = Math.max(...bars.map(({ value, target = 0 }) => Math.max(value, target)));
  const x = (value: number) => left + (value / most) * (width - left - 120);
  const shapes = bars.flatMap(({ label, value, target }, row) => {
    const y = top + row * rowHeight;
    const mark = target === undefined ? [] : [y - 3, y + 21].map((end) => [x(target), end]);
    return [
      text(left - 10, y + 14, label, "text-anchor:end"),
      `<rect x="${left}" y="${y}" width="${at(x(value) - left)}" height="18" style="fill:var(--c0)"/>`,
      ...(mark.length > 0 ? [path(mark, "c2", "stroke-width:3")] : []),
      // Beside a target's mark, the value would read as the target.
      target === undefined
        ? text(x(value) + 8, y + 14, format(value))
        : text(left + 8, y + 14, format(value), "fill:var(--paper);font-weight:600"),
    ];
  });
  const bottom = top + bars.length * rowHeight;
  const hasTargets = bars.some(({ target }) => target !== undefined);
  if (hasTargets) shapes.push(text(left, bottom + 12, "▎target", "fill:var(--c2)"));
  save(name, title, bottom + (hasTargets ? 26 : 10), shapes);
}

/** Writes `docs/charts/<name>.svg`: up to five lines, each named at its right end. */
export function lineChart(name: string, title: string, across: Axis, up: Axis, lines: readonly Line[]): void {
  const [left, right, top, bottom] = [76, width - 200, 64, 340];
  const scale = ({ ticks }: Axis, from: number, to: number) => {
    const [least, most] = [Math.min(...ticks), Math.max(...ticks)];
    return (value: number) => from + ((to - from) * Math.log(value / least)) / Math.log(most / least);
  };
  const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
  const shapes = [text(16, 46, up.title), text((left + right) / 2, bottom + 42, across.title, "text-anchor:middle")];
  for (const tick of across.ticks) {
    const ends = [top, bottom].map((end) => [x(tick), end]);
    shapes.push(path(ends, "grid"), text(x(tick), bottom + 20, across.format(tick), "text-anchor:middle"));
  }
  for (const tick of up.ticks) {
    const ends = [left, right].map((end) => [end, y(tick)]);
    shapes.push(path(ends, "grid"), text(left - 8, y(tick) + 4, up.format(tick), "text-anchor:end"));
  }
  const endOf = (line: Line) => y(line.points.at(-1)?.[1] ?? 1);
  let labelY = 0;
  for (const line of lines.toSorted((a, b) => endOf(a) - endOf(b))) {
    const colour = `c${lines.indexOf(line)}`;
    labelY = Math.max(labelY + 16, endOf(line) + 4);
    const points = line.points.map(([across, up]) => [x(across), y(up)]);
    shapes.push(path(points, colour, "stroke-width:2.5"), text(right + 8, labelY, line.label, `fill:var(--${colour})`));
  }
  save(name, title, bottom + 56, shapes);
}
