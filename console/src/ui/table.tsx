import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { digits } from "../format.ts";
import { Button } from "./button.tsx";

const rowsPerPage = 50;

type Props<Row> = Readonly<{
  rows: readonly Row[];
  keyOf(row: NoInfer<Row>): string | number;
  /** Each heading, with what a row shows under it. A column that is false is left out. */
  columns: Readonly<Record<string, ((row: Row) => ComponentChildren) | false>>;
}>;

/** On a narrow screen each row becomes a block, whose cells carry their own headings. */
export function Table<Row>({ rows, keyOf, columns }: Props<Row>) {
  const [wanted, setWanted] = useState(0);
  const first = wanted < rows.length ? wanted : 0;
  const end = Math.min(rows.length, first + rowsPerPage);
  const shown = Object.entries(columns).flatMap(([heading, cell]) => (cell ? [{ heading, cell }] : []));
  return (
    <>
      {rows.length > rowsPerPage && (
        <div class="row">
          <Button repeats unavailable={first === 0} onClick={() => setWanted(first - rowsPerPage)}>
            Previous
          </Button>
          <Button repeats unavailable={end === rows.length} onClick={() => setWanted(end)}>
            Next
          </Button>
          <span class="muted">
            {digits(first + 1)} to {digits(end)} of {digits(rows.length)}
          </span>
        </div>
      )}
      <div class="scrolls">
        <table>
          <thead>
            <tr>
              {shown.map(({ heading }) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(first, end).map((row) => (
              <tr key={keyOf(row)}>
                {shown.map(({ heading, cell }) => (
                  <td key={heading} data-heading={heading}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}
