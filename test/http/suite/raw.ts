import { expect, test } from "vitest";
import { type Api, assertProblem, range } from "../api.ts";

export function rawTests(api: Api) {
  test("the exact bytes become one record", async () => {
    const { T, P } = await api.createTopic();
    const bodies = [Buffer.from(range(256)), Buffer.from('\ufeff{ "a": 1 }\r\n'), Buffer.alloc(0)];
    for (const [offset, body] of bodies.entries()) {
      expect(await api.ok("POST", `${T}/raw`, undefined, { body })).toEqual({ partition: 0, offset });
    }
    expect(await api.values(P, "&encoding=base64")).toEqual(bodies.map((body) => body.toString("base64")));
  });

  test("its headers are the content type, other parameters and the named headers, never a credential", async () => {
    const { T } = await api.createTopic({ partitions: 10 });
    const query = `key=abc&source=a%20b&source=%C3%A9&keepHeaders=X-Event,Authorization,cookie,x-copy,absent&copy=${encodeURIComponent(api.target.key)}`;
    const headers = {
      "content-type": "text/plain",
      "x-event": "push",
      "x-other": "no",
      cookie: "a=b",
      "x-copy": api.target.key,
    };
    expect(await api.ok("POST", `${T}/raw?${query}`, undefined, { body: "hi", headers })).toEqual({
      partition: 7,
      offset: 0,
    });
    const [record] = await api.readAll(`${T}/partitions/7`, "&encoding=utf8");
    expect(record).toMatchObject({ key: "abc", value: "hi" });
    expect(record.headers.map(({ key, value }) => `${key}=${value}`)).toEqual([
      "content-type=text/plain",
      "source=a b",
      "source=é",
      "x-event=push",
    ]);
  });

  test("a redelivery is recognised by its id, though it is signed afresh", async () => {
    const { T } = await api.createTopic({ partitions: 4 });
    const send = (id, signature, body = "event") =>
      api.send("POST", `${T}/raw?idempotencyHeader=X-Delivery&keepHeaders=x-signature`, {
        body,
        headers: { "x-delivery": id, "x-signature": signature },
      });
    const first = await send("d1", "s1");
    expect([first.status, (await send("d1", "s2")).body]).toEqual([200, first.body]);
    assertProblem(await send("d1", "s3", "another event"), 422, "IDEMPOTENCY_KEY_REUSED");
    expect((await send("d2", "s1")).body).not.toEqual(first.body);
    expect((await api.get(T)).partitions.reduce((sum, state) => sum + state.logEndOffset, 0)).toBe(2);
  });
}
