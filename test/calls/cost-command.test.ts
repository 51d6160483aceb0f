import { expect, test } from "vitest";
import { billOf } from "../../cli/cost/bill.ts";
import { combine } from "../../cli/cost/usage.ts";
import { defaultWorkload } from "../../cli/cost/workload.ts";
import { runCli } from "../cli/run.ts";

const estimate = async (...args) => (await runCli(["cost", "--json", ...args])).json();

test("1 MiB batches at 1 MiB/s cost at most half of Kinesis on demand", async () => {
  const { total, alternatives } = await estimate("--rate", "1MiB/s", "--batch-size", "1MiB", "--retention", "1d");
  // 2,566.4 GiB in and out, and 84.4 GiB kept.
  expect(alternatives["Kinesis on demand"]).toBeCloseTo(337.17, 2);
  expect(alternatives["Kinesis provisioned"]).toBeCloseTo(12.46, 2);
  expect(alternatives["MSK Serverless"]).toBeCloseTo(942.0, 2);
  expect(alternatives["Kinesis Advantage"]).toBeCloseTo(3079.69, 2);
  expect(alternatives["MSK, smallest"]).toBeCloseTo(83.46, 2);
  expect(total).toBeLessThanOrEqual(337.17 / 2);
});

test("a million of each call costs its list price", () => {
  const million = { objectWrites: 1e6, objectReads: 1e6, tableWriteUnits: 1e6, tableReadUnits: 1e6, frontUnits: 1e6 };
  const bill = billOf({ ...defaultWorkload, bytesPerSecond: 0 }, combine([1 / (730 * 3600), million]));
  expect(bill["S3 requests"]).toBeCloseTo(5.4);
  expect(bill.DynamoDB).toBeCloseTo(0.75);
  expect(bill["HTTP API"]).toBeCloseTo(1);
});

test("it prints the bill by service, beside the others, with no server", async () => {
  const { code, out } = await runCli("cost --retention 7d --rate 300/s --partitions 1");
  expect(code).toBe(0);
  for (const item of ["S3 storage", "DynamoDB", "Lambda", "Total", "Kinesis on demand", "MSK Serverless"])
    expect(out).toMatch(new RegExp(`^  ${item} +\\$[\\d,]+\\.\\d\\d$`, "m"));
  expect(out).toContain("Kinesis is priced with one day");
  expect(out).toContain("needs more partitions");
});

test.each([
  [["--rate", "2 mib/S"], { bytesPerSecond: 2 ** 21 }],
  [["--rate", "1.5MB"], { bytesPerSecond: 1_500_000 }],
  [["--rate", "86.4GB/day"], { bytesPerSecond: 1_000_000 }],
  [["--rate", "1000/s", "--batch-size", "2KiB"], { bytesPerSecond: 2_048_000, partitions: 5 }],
  [["--rate", "0"], { bytesPerSecond: 0, partitions: 1 }],
  [["--retention", "12H", "--fetch-every", "30s"], { retentionMs: 43_200_000, fetchEveryMs: 30_000 }],
  [["--storage", "Express", "--direct", "--function-url"], { storage: "express", direct: true, functionUrl: true }],
])("%j is understood", async (args, expected) => {
  const { workload, total } = await estimate(...args);
  expect(workload).toMatchObject(expected);
  expect(total).toBeGreaterThan(0);
});

test.each([
  ["--rate", "fast"],
  ["--rate", ""],
  ["--rate", "1MiB/week"],
  ["--rate", "1constructor"],
  ["--batch-size", "0"],
  ["--batch-size", "5MiB"],
  ["--retention", "7"],
  ["--partitions", "0"],
  ["--window", "1h"],
  ["--window", "250"],
])("%s %j is refused by name", async (flag, value) => {
  const { code, err } = await runCli(["cost", flag, value]);
  expect(code).toBe(2);
  expect(err).toContain(flag);
});

test("an assumed batch size is the first thing said", async () => {
  expect((await runCli("cost --rate 200/s")).out).toMatch(/^This assumes full batches of 1 MiB.*--batch-size/);
  expect((await estimate("--rate", "200/s")).notes[0]).toContain("assumes");
  expect((await runCli("cost --rate 200/s --batch-size 1MiB")).out).not.toContain("assumes");
});

test.each([
  ["--rate 100/d --batch-size 1KiB --fetch-every 1m", "--direct --function-url"],
  ["--rate 200/s --batch-size 1KiB --no-keys", "--direct --window 1s --storage express"],
  ["--rate 25MiB/s --batch-size 200KiB --partitions 12 --kafka", "--direct --window 1s"],
])("for %s it recommends %s, at the price that those flags give", async (traffic, layout) => {
  const { layouts } = await estimate(...traffic.split(" "));
  expect(layouts[0].layout).toContain(layout);
  expect((await estimate(...`${traffic} ${layouts[0].layout}`.split(" "))).total).toBe(layouts[0].total);
  expect((await runCli(`cost ${traffic}`)).out).toContain(`The cheapest layout is ${layout}`);
});

test("a layout of the user's own that is cheaper than those listed is the one recommended", async () => {
  const traffic = "--rate 200/s --batch-size 1KiB --no-keys --window 5s";
  const { layouts, total } = await estimate(...traffic.split(" "));
  expect(layouts[0]).toEqual({ layout: "the one that you gave", total });
  expect((await runCli(`cost ${traffic}`)).out).not.toMatch(/Cheaper still.*MSK/);
});

test("fewer tasks than the traffic needs are refused", async () => {
  const { code, err } = await runCli("cost --rate 100MiB/s --kafka --tasks 1");
  expect([code, err]).toEqual([2, expect.stringContaining("--tasks is below the 7")]);
});

test("with no window, a pack starts when the last one is stored", async () => {
  const totalWith = async (window) =>
    (await estimate("--rate", "200/s", "--batch-size", "1KiB", "--window", window)).total;
  expect(await totalWith("0")).toBe(await totalWith("50ms"));
  expect(await totalWith("0")).toBeGreaterThan(await totalWith("250ms"));
});
