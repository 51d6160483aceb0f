import { expect, test } from "vitest";
import { type Api, assertProblem, eventually, range } from "../api.ts";

const requestsMax = 300;

/** Appends 0, 1, 2 and so on with `acks=all` while `work` runs, and returns what was acknowledged. */
export async function underLoad(api: Api, P: string, work: () => Promise<unknown>) {
  let finished = false;
  const working = work().finally(() => {
    finished = true;
  });
  const producing = (async () => {
    let count = 0;
    for (; count < 3 || (!finished && count < requestsMax); count++) {
      expect((await api.append(P, [count])).baseOffset).toBe(count);
    }
    return range(count);
  })();
  return (await Promise.all([producing, working]))[0];
}

export function operationTests(api: Api) {
  const brokersOf = (state) => state.replicas.map(({ broker }) => broker);

  test("a partition moves under load and loses nothing", async () => {
    const { P } = await api.createTopic({ assignment: [[1, 2]] });
    const written = await underLoad(api, P, async () => {
      await api.ok("PUT", `${P}/assignment`, { replicas: [3, 2] });
      await api.reaches(P, { targetReplicas: null, leader: 3, isr: [2, 3], osr: [] });
    });
    expect(brokersOf(await api.get(P))).toEqual([3, 2]);
    for (const replica of [2, 3]) expect(await api.values(P, `&replica=${replica}`)).toEqual(written);
    const types = (await api.list(`${P}/events?limit=2`, "events")).map(({ type }) => type);
    expect(types).toEqual(expect.arrayContaining(["reassign", "expand", "election"]));
  });

  test("a sealed partition gains replicas, and a new target replaces the last", async () => {
    const { P } = await api.createTopic({ assignment: [[1]] });
    await api.append(P, range(100));
    await api.maintain(P);
    await api.ok("PUT", `${P}/assignment`, { replicas: [2] });
    await api.ok("PUT", `${P}/assignment`, { replicas: [1, 3, 2] });
    expect(brokersOf(await api.reaches(P, { targetReplicas: null, isr: [1, 2, 3] }))).toEqual([1, 3, 2]);
    expect(await api.values(P, "&replica=3")).toEqual(range(100));
    assertProblem(await api.send("PUT", `${P}/assignment`, { json: { replicas: [1, 99] } }), 404, "UNKNOWN_BROKER");
  });

  test("a broker drains under load, returns, and leads again when asked", async () => {
    const { name, P } = await api.createTopic({
      assignment: [[1, 2, 3]],
      config: { "auto.leader.rebalance.enable": false },
    });
    const listed = async (query) =>
      (await api.list(`/v1/partitions?${query}`, "partitions")).some(({ topic }) => topic === name);
    let written: number[];
    try {
      written = await underLoad(api, P, async () => {
        expect((await api.ok("PUT", "/v1/brokers/1", { state: "offline" })).state).toMatch(/draining|offline/);
        await api.reaches(P, { isr: [2, 3], osr: [1] });
      });
      await eventually(async () => expect(await listed("health=under-replicated")).toBe(true));
      expect(await listed("health=offline")).toBe(false);
      assertProblem(
        await api.send("POST", `${P}/election`, { json: { type: "preferred" } }),
        409,
        "ELECTION_NOT_POSSIBLE",
      );
    } finally {
      expect(await api.ok("PUT", "/v1/brokers/1", { state: "online" })).toMatchObject({ id: 1, state: "online" });
    }
    const before = await api.reaches(P, { isr: [1, 2, 3] });
    expect(before.leader).not.toBe(1);
    expect(await api.ok("POST", `${P}/election`, { type: "preferred", dryRun: true })).toMatchObject({
      leader: before.leader,
    });
    const after = await api.ok("POST", `${P}/election`, { type: "preferred" });
    expect(after).toMatchObject({ leader: 1, leaderEpoch: before.leaderEpoch + 1, recordsLost: 0 });
    expect(await api.values(P, "&replica=1")).toEqual(written);
    expect(await api.get(`${P}/offsets?leaderEpoch=${before.leaderEpoch}`)).toEqual({ offset: written.length });
    expect((await api.get(`${P}/records?offset=${written.length}&leaderEpoch=${before.leaderEpoch}`)).records).toEqual(
      [],
    );
  });
}
