export type Row = Readonly<Record<string, string | number>>;

/** As Markdown, ready for the docs. The first row's keys head the columns. */
export function printTable(title: string, rows: readonly Row[]): void {
  const columns = Object.keys(rows[0] ?? {});
  const body = rows.map((row) => columns.map((column) => String(row[column] ?? "")));
  const widths = columns.map((name, at) => Math.max(3, name.length, ...body.map((cells) => cells[at]?.length ?? 0)));
  const line = (cells: readonly string[]) => `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |`;
  const rule = widths.map((width) => "-".repeat(width));
  console.log(["", `### ${title}`, "", ...[columns, rule, ...body].map(line), ""].join("\n"));
}

export function quantile(values: readonly number[], share: number): number {
  const sorted = Float64Array.from(values).sort();
  const found = sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
  if (found === undefined) throw new RangeError("Nothing was measured");
  return found;
}

export const verdict = (target: string, isMet: boolean): string => `${target}: ${isMet ? "met" : "MISSED"}`;
