import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { numbers, patiently } from "../client/cluster.ts";
import { inTurn, isProduce, problem, type Rule } from "../client/front.ts";
import { useCli } from "./run.ts";

const { cluster, cli, file, spawnCli, state } = useCli();
const text = (lines: readonly string[]) => lines.map((line) => `${line}\n`).join("");
const passOn: Rule = (_, pass) => pass();
/** Two chunks. */
const lines = numbers(10_050);

/** Interrupts a run at a request, after `passed` others, either before the server has seen it or after. */
async function interrupt(args: string[], passed: number, when: "before" | "after", stdin?: PassThrough) {
  const controller = new AbortController();
  cluster.front.rule = inTurn(isProduce, ...Array(passed).fill(passOn), async (_, pass) => {
    if (when === "after") await pass();
    controller.abort();
    return "hang-up";
  });
  const result = await cli(args, { signal: controller.signal, stdin });
  expect(result.code).toBe(130);
  return result;
}

/** Ages every saved import by 25 hours. The server would have forgotten their keys, so the front drops them. */
function letADayPass() {
  for (const folder of readdirSync(join(state, "imports"))) {
    const path = join(state, "imports", folder, "progress.json");
    const progress = JSON.parse(readFileSync(path, "utf8"));
    progress.pending.sentAt -= 25 * 3_600_000;
    writeFileSync(path, JSON.stringify(progress));
  }
  cluster.front.rule = (request, pass) => {
    delete request.headers["idempotency-key"];
    return pass();
  };
}

test("after kill -9 between a write and its answer, the same command finishes the job", async () => {
  const topic = await cluster.topic({ partitions: 3 });
  const keyed = numbers(20_500).map((value) => `k${Number(value) % 50}:${value}`);
  const args = ["produce", topic, file(text(keyed)), "-K", ":"];
  const { child, ended } = spawnCli(args);
  cluster.front.rule = inTurn(isProduce, passOn, passOn, passOn, async (_, pass) => {
    await pass();
    child.kill("SIGKILL");
    return "hang-up";
  });
  await ended;
  // More partitions would put the same keys elsewhere, where no idempotency key protects them.
  await cluster.direct.admin.alterTopic(topic, { partitions: 4 });

  expect(await cli(args)).toMatchObject({
    code: 0,
    err: "Resuming an interrupted import at line 10001.\n",
    out: `Stored 20500 records in ${topic}.\n`,
  });
  const values = await cluster.values(topic);
  expect(
    values
      .map(Number)
      .sort((a, b) => a - b)
      .join(),
  ).toBe(numbers(20_500).join());
  expect(readdirSync(join(state, "imports"))).toEqual([]);
});

const objects = lines.map((n) => ({ n, note: "a\nb" }));

test.each([
  ["csv", text(["n;note", ...lines.map((n) => `${n};"a\nb"`)])],
  ["tsv", text(["n\tnote", ...lines.map((n) => `${n}\t"a\nb"`)])],
  ["json", JSON.stringify(objects)],
])("an import of %s resumes, and counts in records", async (format, content) => {
  const topic = await cluster.topic();
  const args = ["produce", topic, file(content), "-f", format];
  expect((await interrupt(args, 1, "after")).err).toContain("up to record 10000 is stored. Records 10001 to 10050 may");
  expect(await cli(args)).toMatchObject({ code: 0, err: "Resuming an interrupted import at record 10001.\n" });
  expect((await cluster.values(topic)).join()).toBe(objects.map((object) => JSON.stringify(object)).join());
});

test("a whole file whose answer was lost is stored once", async () => {
  const topic = await cluster.topic();
  const args = ["produce", topic, file(Buffer.of(255, 10)), "-f", "whole"];
  await interrupt(args, 0, "after");
  expect((await cli(args)).code).toBe(0);
  expect(await cluster.records(topic)).toMatchObject([{ value: Uint8Array.of(255, 10) }]);
});

test("importing a file twice stores it twice", async () => {
  const topic = await cluster.topic();
  const args = ["produce", topic, file("a\na\n")];
  await cli(args);
  await cli(args);
  expect(await cluster.values(topic)).toEqual(["a", "a", "a", "a"]);
});

test("a file may grow between runs, but what was sent may not change", async () => {
  const topic = await cluster.topic();
  const path = file("a\nb\n");
  const { err } = await interrupt(["produce", topic, path], 0, "after");
  expect(err).toContain("Lines 1 to 2 may or may not be stored. Run the same command again");

  for (const [content, ...flags] of [["a\nB\n"], ["a\n"], ["a\nb\n", "-k", "key"]]) {
    writeFileSync(path, content);
    expect(await cli(["produce", topic, path, ...flags])).toMatchObject({
      code: 1,
      err: expect.stringContaining("--restart"),
    });
  }
  appendFileSync(path, "c\n");
  expect((await cli(["produce", topic, path])).code).toBe(0);
  expect(await cluster.values(topic)).toEqual(["a", "b", "c"]);
});

test("--restart, and a topic made anew, start from the first line", async () => {
  const topic = await cluster.topic();
  const args = ["produce", topic, file("a\n")];
  await interrupt(args, 0, "after");
  await cli([...args, "--restart"]);
  expect(await cluster.values(topic)).toEqual(["a", "a"]);

  const longer = ["produce", topic, file(text(lines))];
  await interrupt(longer, 1, "before");
  await cluster.direct.admin.deleteTopic(topic);
  await cluster.direct.admin.createTopic({ name: topic });
  await cli(longer);
  expect(await cluster.values(topic)).toHaveLength(lines.length);
});

test("standard input resumes by name although its chunks were cut by timing", async () => {
  const topic = await cluster.topic();
  const args = ["produce", topic, "--resume", "feed"];
  const slow = new PassThrough();
  const stopped = interrupt(args, 1, "after", slow);
  slow.write("a\n");
  await expect.poll(() => cluster.values(topic), patiently).toEqual(["a"]);
  slow.write("b\nc\n");
  await stopped;
  expect((await cli(args, { stdin: "a\nb\nc\nd\n" })).code).toBe(0);
  expect(await cluster.values(topic)).toEqual(["a", "b", "c", "d"]);
});

test("lines that were refused outright may be edited", async () => {
  const topic = await cluster.topic();
  const path = file(text(lines));
  cluster.front.rule = inTurn(isProduce, passOn, () => problem(403, "FORBIDDEN", "no"));
  expect((await cli(["produce", topic, path])).err).toContain("Everything up to line 10000 is stored. Run the same");
  writeFileSync(path, text([...numbers(10_000), "edited"]));
  await cli(["produce", topic, path]);
  expect((await cluster.values(topic)).slice(9_999)).toEqual(["9999", "edited"]);
});

test.each(["before", "after"] as const)(
  "past the 24 hours, the log shows that it stopped %s the write",
  async (when) => {
    const topic = await cluster.topic();
    // All alike, so that the first chunk could be mistaken for the second.
    const args = ["produce", topic, file("same\n".repeat(10_050))];
    await interrupt(args, 1, when);
    await cluster.direct.produce(topic, [{ value: "another writer's" }]);
    letADayPass();
    expect((await cli(args)).code).toBe(0);
    expect(await cluster.values(topic)).toHaveLength(10_051);
  },
);

test("when the log can no longer show it, nothing is sent again unasked", async () => {
  const topic = await cluster.topic();
  const args = ["produce", topic, file("a\nb\n")];
  await interrupt(args, 0, "after");
  await cluster.direct.admin.deleteRecords(topic, 0, 1);
  letADayPass();
  expect(await cli(args)).toMatchObject({ code: 1, err: expect.stringContaining("--resend") });
  expect(await cluster.values(topic)).toEqual(["b"]);
  await cli([...args, "--resend"]);
  expect(await cluster.values(topic)).toEqual(["b", "a", "b"]);
});

test("a second process cannot take over an import that is still running", async () => {
  const topic = await cluster.topic();
  const { child, ended } = spawnCli(["produce", topic, "--resume", "busy"]);
  child.stdin.write("a\n");
  await expect.poll(() => cluster.values(topic), patiently).toEqual(["a"]);
  const second = await cli(`produce ${topic} --resume busy`, { stdin: "a\n" });
  child.stdin.end();
  expect(second).toMatchObject({ code: 1, err: expect.stringContaining("Another process") });
  expect(await ended).toEqual({ code: 0, err: "" });
});
