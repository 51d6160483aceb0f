import { expect, test } from "vitest";
import { useCluster } from "../client/cluster.ts";

const cluster = useCluster();

async function send(path, init) {
  const response = await fetch(`${cluster.server.url}/v1/topics/${path}`, init);
  return { status: response.status, ...(await response.json()) };
}

test("a timestamp may be digits in quotes", async () => {
  const topic = await cluster.topic();
  const post = (timestamp) =>
    send(`${topic}/records`, { method: "POST", body: JSON.stringify({ value: 1, timestamp }) });
  expect((await post("1767225600000")).status).toBe(200);
  for (const bad of ["", "-1", "1e3", "9999999999999999"]) expect((await post(bad)).code).toBe("INVALID_RECORD");
  expect(await cluster.records(topic)).toMatchObject([{ timestamp: 1767225600000 }]);
});

test.each(["application/x-ndjson", "application/x-www-form-urlencoded"])(
  "records that lost their line ends, sent as %s, point to --data-binary",
  async (type) => {
    const init = { method: "POST", headers: { "content-type": type }, body: '{"value":1}{"value":2}' };
    const answer = await send(`${await cluster.topic()}/records`, init);
    expect(answer).toMatchObject({ status: 400, detail: expect.stringContaining("--data-binary") });
  },
);

test("a bare + in a time points to %2B, which works", async () => {
  const path = `${await cluster.filled(1)}/partitions/0/offsets?timestamp=2020-01-01T00:00:00`;
  expect(await send(`${path}+01:00`)).toMatchObject({ status: 400, detail: expect.stringContaining("%2B") });
  expect(await send(`${path}%2B01:00`)).toMatchObject({ status: 200, offset: 0 });
});
