import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { builtInApis } from "../../gateway/api-versions.ts";
import { handlers } from "../../gateway/handlers/index.ts";
import { ignoredSettings } from "../../gateway/handlers/topic-settings.ts";

const page = readFileSync(new URL("../../docs/kafka.md", import.meta.url), "utf8");

/** What the last column of a table lists. */
function listedUnder(heading: string) {
  const [, , ...rows] = page.split(`| ${heading} |`)[1].split("\n\n")[0].split("\n");
  return rows.flatMap((row) => row.split("|")[2].trim().replaceAll("`", "").split(", ")).sort();
}

test("kafka.md lists exactly the APIs and versions that are answered", () => {
  const answered = [...builtInApis, ...handlers.map(({ api }) => api)].map(
    ({ name, minVersion, maxVersion }) => `${name} ${[...new Set([minVersion, maxVersion])].join("–")}`,
  );
  expect(listedUnder("API and versions")).toEqual(answered.sort());
});

test("kafka.md lists exactly the topic settings that are ignored", () => {
  expect(listedUnder("Accepted and ignored")).toEqual([...ignoredSettings].sort());
});
