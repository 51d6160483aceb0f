import { expect, onTestFinished, test } from "vitest";
import { eventually, range } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { java, kcat, linesOf, testFolder } from "./processes.ts";

const words = ["one", "two", "three", "four", "five", "six", "seven"];
const linesPerRequest = 10;
const requestEveryMs = 100;

test("a Streams word count with exactly_once_v2 is exact while it, a store and the server are killed in turn", async () => {
  const { api, bootstrap, fault, records, server } = await startCluster();
  for (const name of ["lines", "counts"]) await api.createTopic({ name, partitions: 2 });
  const state = testFolder();
  const launch = () => java("WordCount", [bootstrap, state]);

  // Input keeps coming, so that each kill meets work in progress. The log itself says which requests landed.
  let sent = 0;
  const lineOf = () => ({ key: String(sent), value: words.slice(sent++ % words.length).join(" ") });
  const send = () =>
    api.send("POST", "/v1/topics/lines/records?encoding=utf8", { json: range(linesPerRequest).map(lineOf) });
  const requests = [];
  const feeder = setInterval(() => requests.push(send().catch(() => {})), requestEveryMs);
  onTestFinished(() => clearInterval(feeder));

  const committed = async () => (await api.get("/v1/topics/counts/partitions/0")).lastStableOffset;
  async function goesOn() {
    // Twice, because the first rise may be the end of a transaction from before the kill.
    for (const _ of range(2)) {
      const before = await committed();
      await eventually(async () => expect(await committed()).toBeGreaterThan(before + 100));
    }
    await eventually(async () => expect((await api.get("/v1/transactions")).transactions).not.toEqual([]));
  }
  let app = await launch();
  for (const broker of [1, 2]) {
    await goesOn();
    await app.stop("SIGKILL");
    app = await launch();
    await goesOn();
    await fault(broker, "down");
    await goesOn();
    await server.restart();
  }
  await goesOn();
  clearInterval(feeder);
  await Promise.all(requests);

  const input = (await records("lines")).flatMap(({ value }) => value.split(" "));
  const expected = words.map((word) =>
    range(input.filter((each) => each === word).length, 1).map((n) => `${word} ${n}`),
  );
  const byWord = (lines: string[]) => words.map((word) => lines.filter((line) => line.startsWith(`${word} `)));
  await eventually(async () => expect((await records("counts")).length).toBeGreaterThanOrEqual(input.length));
  expect(byWord((await records("counts")).map(({ key, value }) => `${key} ${value}`))).toEqual(expected);

  const readWith = async (isolation: string) => {
    const args = ["-C", "-e", "-t", "counts", "-f", "%k %s\n", "-X", `isolation.level=${isolation}`];
    return linesOf(await kcat(bootstrap, args).succeeded());
  };
  expect(byWord(await readWith("read_committed"))).toEqual(expected);
  console.log(
    `${input.length} words; ${(await readWith("read_uncommitted")).length - input.length} counts were aborted`,
  );
});
