import { expect, test } from "vitest";
import { type Api, assertProblem, range, uniqueName } from "../api.ts";

export function topicTests(api: Api) {
  const create = (json) => api.send("POST", "/v1/topics", { json: { name: uniqueName(), ...json } });

  test("a topic has one partition on three brokers, and Kafka's config names, unless told otherwise", async () => {
    const { status, body } = await create({});
    expect(status).toBe(201);
    expect(await api.get(`/v1/topics/${body.name}`)).toEqual(body);
    expect(body.replicationFactor).toBe(3);
    expect(body.config).toMatchObject({ "min.insync.replicas": 2, "retention.ms": 604_800_000 });
    const [state] = body.partitions;
    expect(body.partitions).toHaveLength(1);
    expect(state.topicId).toBe(body.id);
    expect(state).toMatchObject({ partition: 0, leaderEpoch: 0, osr: [], logEndOffset: 0, targetReplicas: null });
    expect(state.epochs).toEqual([{ epoch: 0, startOffset: 0 }]);
    expect(state.replicas[0]).toEqual({ broker: state.leader, logEndOffset: 0, lagMs: 0, damaged: false });
    expect(state.isr.toSorted()).toEqual([1, 2, 3]);
  });

  test("leaders are spread evenly, and stay so as partitions are added", async () => {
    const { T, created } = await api.createTopic({ partitions: 4, replicationFactor: 2 });
    const { partitions } = await api.ok("PATCH", T, { partitions: 6 });
    expect(partitions.slice(0, 4)).toEqual(created.partitions);
    expect(partitions.map((state) => state.leader).toSorted()).toEqual([1, 1, 2, 2, 3, 3]);
    expect(partitions.flatMap((state) => state.isr).toSorted()).toEqual([1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]);
    expect((await api.append(`${T}/partitions/5`, [1])).baseOffset).toBe(0);
    expect((await api.send("PATCH", T, { json: { partitions: 5 } })).status).toBe(400);
  });

  test("an assignment is followed", async () => {
    const assignment = [
      [3, 1],
      [2, 3],
    ];
    const { created } = await api.createTopic({ assignment });
    expect(created.replicationFactor).toBe(2);
    expect(created.partitions.map((state) => state.replicas.map(({ broker }) => broker))).toEqual(assignment);
    expect(created.partitions.map((state) => state.leader)).toEqual([3, 2]);
  });

  test("config is taken as strings, shown normalised, and changed one name at a time", async () => {
    const config = {
      "cleanup.policy": "Delete , compact",
      "unclean.leader.election.enable": "TRUE",
      "segment.ms": "60",
    };
    const { T } = await api.createTopic({ config });
    await api.ok("PATCH", T, { config: { "retention.ms": -1, "segment.ms": null } });
    expect((await api.get(T)).config).toMatchObject({
      "cleanup.policy": "compact,delete",
      "unclean.leader.election.enable": true,
      "retention.ms": -1,
      "segment.ms": 604_800_000,
    });
  });

  test.each([
    [{ name: "" }, "INVALID_TOPIC", /empty/],
    [{ name: ".." }, "INVALID_TOPIC", /reserved/],
    [{ name: "a/b" }, "INVALID_TOPIC", /"\/"/],
    [{ name: "n".repeat(250) }, "INVALID_TOPIC", /249/],
    [{ partitions: 0 }, "INVALID_REQUEST", /partitions/],
    [{ partitions: 1001 }, "INVALID_REQUEST", /partitions.*1000/],
    [{ partitons: 2 }, "INVALID_REQUEST", /partitons/],
    [{ replicationFactor: 0 }, "INVALID_REPLICATION_FACTOR", /is 0/],
    [{ replicationFactor: 99 }, "INVALID_REPLICATION_FACTOR", /is 99/],
    [{ assignment: [[1, 1]] }, "INVALID_REQUEST", /twice/],
    [{ config: { "retention.msec": 1 } }, "INVALID_CONFIG", /retention\.msec/],
    [{ config: JSON.parse('{"__proto__": 1}') }, "INVALID_CONFIG", /__proto__/],
    [{ config: { "retention.ms": "1 day" } }, "INVALID_CONFIG", /retention\.ms.*1 day/],
    [{ config: { "min.insync.replicas": 4 } }, "INVALID_CONFIG", /replication factor/],
  ])("creating with %j is refused", async (fields, code, detail) => {
    assertProblem(await create(fields), 400, code, detail);
  });

  test("a name is taken once, and a re-created topic starts empty", async () => {
    const { name, T, P } = await api.createTopic({ name: uniqueName().padEnd(249, "x") });
    const again = { headers: { "idempotency-key": "k" } };
    await api.ok("POST", `${P}/records`, { value: "old" }, again);
    assertProblem(await create({ name }), 409, "TOPIC_ALREADY_EXISTS");
    expect((await api.send("DELETE", T)).status).toBe(204);
    assertProblem(await api.send("GET", T), 404, "UNKNOWN_TOPIC_OR_PARTITION");
    assertProblem(await api.send("DELETE", T), 404, "UNKNOWN_TOPIC_OR_PARTITION");
    await api.createTopic({ name });
    expect(await api.ok("POST", `${P}/records`, { value: "new" }, again)).toMatchObject({
      baseOffset: 0,
      duplicate: false,
    });
    expect(await api.values(P)).toEqual(["new"]);
  });

  test("lists are paged", async () => {
    const stem = uniqueName();
    for (const index of range(5)) await api.createTopic({ name: `${stem}-${index}`, partitions: 2 });
    expect((await api.get("/v1/topics?limit=2")).topics).toHaveLength(2);
    const topics = await api.list("/v1/topics?limit=2", "topics");
    expect(topics.filter(({ name }) => name.startsWith(stem))).toHaveLength(5);
    const partitions = await api.list("/v1/partitions?limit=3", "partitions");
    expect(partitions.filter(({ topic }) => topic.startsWith(stem))).toHaveLength(10);
    expect((await api.list("/v1/brokers?limit=2", "brokers")).map(({ id }) => id)).toEqual([1, 2, 3]);
    assertProblem(await api.send("GET", "/v1/topics?cursor=!"), 400, "INVALID_REQUEST", /cursor/);
  });
}
