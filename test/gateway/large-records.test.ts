import { expect, test } from "vitest";
import { checkFits, encodeRecord } from "../../client/producer-record.ts";
import { batchOf, localGateway, valuesOf } from "./local-gateway.ts";

const large = "x".repeat(10_000_000);

/** Topic `t` with a small record, one too large for HTTP, and a small one. */
async function withLargeRecord(key = (_value) => "k") {
  const { open, http } = await localGateway();
  const client = await open();
  await client.create({ configs: [{ name: "max.message.bytes", value: "10485760" }] });
  for (const value of ["older", large, "newer"])
    expect((await client.produce(batchOf([value], { key }))).errorCode).toBe(0);
  return { client, http };
}

test("a record of 10 MB outlives compaction, and is copied back to a wiped broker", async () => {
  const { client, http } = await withLargeRecord((value) => (value === large ? "large" : "small"));
  const partition = "/v1/topics/t/partitions/0";
  await http("PATCH", "/v1/topics/t", { config: { "cleanup.policy": "compact" } });
  const { leader, replicas } = await http("POST", `${partition}/maintenance`);
  const { broker } = replicas.find(({ broker }) => broker !== leader);
  await http("PUT", `/dev/brokers/${broker}/fault`, { mode: "wipe" });
  const copy = async () => {
    await http("POST", `${partition}/maintenance`);
    return http("GET", `${partition}/records?replica=${broker}`);
  };
  await expect.poll(copy, { timeout: 20_000 }).toMatchObject({ detail: expect.stringContaining("record at offset 1") });
  expect(valuesOf(await client.fetch(0))[0].length).toBe(large.length);
});

test("a reader that goes backwards is told how to pass over a record that is too large for HTTP", async () => {
  const { http } = await withLargeRecord();
  for (const [path, start] of [
    ["/v1/topics/t/partitions/0/records?encoding=utf8", "before=2"],
    ["/v1/topics/t/keys?encoding=utf8&key=k&history=true", "cursor=0-2"],
  ]) {
    const { detail } = await http("GET", `${path}&${start}`);
    const [, wayOn] = /go on with (\S+)$/.exec(detail);
    expect((await http("GET", `${path}&${wayOn}`)).records).toMatchObject([{ offset: 0, value: "older" }]);
  }
});

test("the client refuses a record that the topic allows and HTTP does not, before it joins a batch", () => {
  const topic = { config: { "max.message.bytes": 10 << 20, "cleanup.policy": "delete" } };
  expect(() => checkFits(encodeRecord({ value: "x".repeat(7 << 19) }), topic)).toThrow(
    "the limit over HTTP is 3145728",
  );
});
