import { expect, test } from "vitest";
import { seemsToHaveTls } from "../../console/src/connect/snippets.ts";
import { contains, previewOf } from "../../console/src/records/record.ts";
import { readOffsetOrTime } from "../../console/src/typed.ts";

const padding = (length: number) => "x".repeat(length);

test.each([
  ["inside digits", `${padding(397)} 1234`, padding(397)],
  ["before a fraction", `${padding(397)} 12.5`, padding(397)],
  ["after a sign", `${padding(398)} -5`, padding(398)],
  ["after a whole number", `${padding(397)} 12, 3`, `${padding(397)} 12`],
  ["inside a character", `${padding(399)}😀`, padding(399)],
  ["in nothing but digits", "1".repeat(500), "1".repeat(400)],
])("a preview whose limit falls %s", (_where, text, preview) => {
  expect(previewOf(text)).toBe(preview);
});

test("a number is a time only past the log's end", () => {
  const number = Date.UTC(2030, 0);
  expect(readOffsetOrTime(" 1,200 ", 10)).toEqual({ offset: 1200 });
  expect(readOffsetOrTime(`${number}`, 10)).toEqual({ time: number });
  expect(readOffsetOrTime(`${number / 1000}`, 10)).toEqual({ time: number });
  expect(readOffsetOrTime(`${number}`, number)).toEqual({ offset: number });
  for (const text of ["-1", "1.5", "2030-02-29", "2030-11-31T00:00Z", "9".repeat(30)]) {
    expect(() => readOffsetOrTime(text, 10), text).toThrow("no such time");
  }
});

test("text is found inside a binary value, and not in its base64", () => {
  const value = btoa("\xff\x0cBerlin");
  const record = { offset: 0, timestamp: 0, key: null, value, headers: [], encoding: "base64" as const };
  expect([contains(record, "berlin"), contains(record, value)]).toEqual([true, false]);
});

test.each([
  ["http://127.0.0.1:8080", "127.0.0.1:9092", false],
  ["https://log.example", "kafka.example:9092", true],
  ["https://log.example", "gateway.cairnlog-0a1b2c3d.internal:9092", false],
])("the kcat snippet of %s with %s starts with TLS: %s", (url, servers, tls) => {
  expect(seemsToHaveTls(url, servers)).toBe(tls);
});
