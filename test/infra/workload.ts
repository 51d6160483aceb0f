import assert from "node:assert/strict";
import { onHeadChanges } from "../../engine/controller/stream.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { GroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import { onTableChanges, runPushTask } from "../../engine/push/push.ts";
import { createApp } from "../../functions/api/app.ts";
import { changeResource } from "../../functions/deploy/resource.ts";
import { eventBytesMax } from "../../functions/push/limits.ts";
import { propose } from "../../shared/protocol/transitions.ts";
import { readConsumers } from "../../shared/store/table/consumers.ts";
import { readHead, transition } from "../../shared/store/table/heads.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import { Api, range } from "../http/api.ts";
import { deliverOrThrow } from "../support/memory-queue.ts";
import { CustomResource } from "./custom-resource.ts";
import type { RecordedStack } from "./recorder.ts";

const hourMs = 3_600_000;

/** Takes the real roles through their work, on good days and bad, so that each makes every kind of call that it can. */
export async function exerciseEveryRole(stack: RecordedStack, front: "Api" | "Gateway"): Promise<void> {
  const { memory } = stack;
  const ctx = stack.contextOf(front);
  const groupCommit = front === "Gateway" ? new GroupCommit(ctx, { windowMs: 0 }) : undefined;
  const app = createApp({ ...ctx, groupCommit }, { access: { kind: "open" } });
  const api = new Api({ url: "http://127.0.0.1" }, async (url, init) => app.fetch(new Request(url, init)));
  const runBackground = backgroundOf(stack);
  const deploy = { ...stack.contextOf("Deploy"), runPushSweep: async () => {} };
  const [layout, orders, letters, consumer] = range(4).map(
    () => new CustomResource((event) => changeResource(deploy, event)),
  );
  const brokers = (count: number) => range(count, 1).map((id) => ({ id, bucket: "bucket", prefix: `${id}/` }));
  const topic = { kind: "topic", name: "orders", partitions: 1, config: {}, deleteOnRemoval: true };
  const pushed = { group: "billing", topics: ["orders"], target: "handler", timeoutMs: 1_000, retryAttempts: 0 };

  await layout.set({ kind: "layout", tableName: "table", brokers: brokers(3) });
  await orders.set(topic);
  await orders.set({ ...topic, partitions: 2, config: { "cleanup.policy": "compact,delete" } });
  await letters.set({ ...topic, name: "letters" });
  await consumer.set({
    kind: "consumer",
    consumer: { ...pushed, deadLetterTopic: "letters", outputTopics: ["letters"] },
  });
  await assert.rejects(layout.set({ kind: "layout", tableName: "table", brokers: brokers(2) }));

  const P = "/v1/topics/orders/partitions/0";
  async function traffic(): Promise<void> {
    for (const acks of ["all", "1", "0", "0", "0", "0", "all"]) {
      const headers = { "idempotency-key": memory.ctx.random.text(8) };
      const records = [{ key: headers["idempotency-key"], value: acks === "1" ? "poison" : acks, partition: 0 }];
      await api.ok("POST", `/v1/topics/orders/records?acks=${acks}`, records, { headers });
    }
    for (const acks of ["all", "0"]) {
      const records = range(2).map((partition) => ({ key: "packed", value: acks, partition }));
      await api.ok("POST", `/v1/records?acks=${acks}`, { topics: [{ topic: "orders", records }] });
    }
    await api.ok("POST", "/v1/transactions", { records: [{ topic: "orders", key: "a", value: 1, partition: 0 }] });
    await runBackground();
    await api.readAll(P);
    await api.get("/v1/transactions");
  }

  await api.ok("POST", "/v1/format/upgrade");
  await traffic();
  await api.maintain(P);
  for (const id of [1, 2, 3]) {
    stack.downBrokers.add(id);
    await traffic();
    stack.downBrokers.clear();
    memory.skip(hourMs);
    await runBackground();
    memory.stores.get(id).objects.clear();
    await traffic();
    await api.maintain(P);
  }
  stack.followersThrottled = true;
  await traffic();
  await leaveAnExpandToTheWorker(stack, api);
  stack.followersThrottled = false;
  await copyFromADamagedLeader(stack, api);
  await api.ok("PUT", `${P}/assignment`, { replicas: [2, 3] });
  await api.ok("PUT", "/v1/brokers/1", { state: "offline" });
  await api.get("/v1/partitions?health=under-replicated");

  const { memberId } = await api.ok("POST", "/v1/groups/audit/members", { topics: ["orders"] });
  const { positions } = await api.ok("POST", `/v1/groups/audit/members/${memberId}/poll`, {});
  await api.ok("PUT", "/v1/groups/audit/offsets", { memberId, offsets: positions });
  await api.ok("DELETE", `/v1/groups/audit/members/${memberId}`);
  await api.get("/v1/groups");
  await api.ok("DELETE", "/v1/groups/audit");
  const key = await api.ok("POST", "/v1/keys", { name: "reader", scopes: [{ action: "consume", resource: "*" }] });
  await api.ok("DELETE", `/v1/keys/${key.id}`);

  await orders.remove();
  for (const _day of range(2)) {
    memory.skip(25 * hourMs);
    await runBackground();
  }
  await consumer.remove();
  assert.deepEqual(
    memory.logs.filter(({ fields }) => fields?.bug),
    [],
  );
}

async function newPartition({ memory }: RecordedStack, api: Api) {
  const { P, name } = await api.createTopic({ assignment: [[1, 2, 3]] });
  return { P, id: (await requirePartition(memory.ctx, name, 0)).id };
}

/** Whoever finds a change pending applies it, and first lets the replica copy what it lacks. */
async function leaveAnExpandToTheWorker(stack: RecordedStack, api: Api): Promise<void> {
  const { ctx, queue } = stack.memory;
  const { P, id } = await newPartition(stack, api);
  stack.downBrokers.add(3);
  await api.append(P, ["shrinks"]);
  for (const value of range(4)) await api.append(P, [value]);
  stack.downBrokers.clear();
  await api.append(P, ["queued"], "?acks=0");
  const head = await readHead(ctx, id);
  // Dated ahead, so that a slow machine does not use up the replica's time.
  const proposal = { change: { kind: "expand", broker: 3 }, reason: "caught up", time: ctx.clock.now() + hourMs };
  await transition(ctx, head, propose(head.leaderEpoch, proposal));
  const worker = stack.contextOf("Worker");
  await deliverOrThrow({ ...worker, tuning: { ...ctx.tuning, joinPauseMs: 20_000 } }, queue.messages.splice(0));
}

/** The follower reports what it cannot read. */
async function copyFromADamagedLeader(stack: RecordedStack, api: Api): Promise<void> {
  const { P, id } = await newPartition(stack, api);
  await api.append(P, ["lost"], "?acks=1");
  const leader = stack.memory.stores.get(1);
  leader.delete(leader.keys(`${id.topic}-${id.topicId}/0/`));
  await stack
    .contextOf("Controller")
    .followers.catchUp({ broker: 2, partition: id, goal: "records", budgetMs: 20_000 });
}

/** Returns a function that sweeps, and then runs the queue, the stream and the tasks until they rest. */
function backgroundOf(stack: RecordedStack) {
  const { table, queue, tasks } = stack.memory;
  const [worker, controller, base] = ["Worker", "Controller", "Push"].map((name) => stack.contextOf(name));
  const pushTasks = [];
  const invoke = async ({ event }) =>
    event.includes(btoa('"poison"'))
      ? { kind: "failed", error: "poison" }
      : { kind: "handled", result: Buffer.from('[{"topic": "letters", "value": 1}]') };
  const push = {
    ...base,
    consumers: () => readConsumers(base),
    eventBytesMax,
    sourceArn: "arn",
    handlers: { invoke },
    pushTasks: { start: async (task) => void pushTasks.push(task) },
  };
  const changes = [];
  table.onChange((change) => change.after && ["head", "group"].includes(change.key.sk) && changes.push(change));

  return async () => {
    tasks.push({ kind: "sweep" });
    pushTasks.push({ kind: "sweep" });
    for (let rounds = 0; tasks.length + pushTasks.length + changes.length > 0; rounds++) {
      assert(rounds < 100, "the background work comes to rest");
      await deliverOrThrow(worker, queue.messages.splice(0));
      const batch = changes.splice(0);
      await onHeadChanges(
        controller,
        batch.filter(({ key }) => key.sk === "head"),
        20_000,
      );
      await onTableChanges(push, batch);
      for (const task of tasks.splice(0)) await runTask(controller, task);
      for (const task of pushTasks.splice(0)) await runPushTask(push, task);
    }
  };
}
