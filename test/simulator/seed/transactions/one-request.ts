import type { GroupOffsets } from "../../../../engine/groups/consumed-offsets.ts";
import { joinGroup, leaveGroup } from "../../../../engine/groups/membership.ts";
import { poll } from "../../../../engine/groups/poll.ts";
import { transact } from "../../../../engine/service/transactions.ts";
import { LogError } from "../../../../shared/errors.ts";
import { administrator } from "../../../../shared/protocol/scopes.ts";
import { pollLimits } from "../../../groups/sink.ts";
import type { Sent } from "../../check/outputs.ts";
import { Violation } from "../../check/violation.ts";
import { isFailure } from "../world.ts";
import { processorGroup as group, inputTopic, limits, type Processors, type Scene } from "./scene.ts";

const triesMax = 3;

/** Sends it as the client does, again under the same key if need be. A try that it gives up on goes on beside the next. */
export async function sendWhole(scene: Scene, sent: Sent | undefined, offsets?: GroupOffsets): Promise<void> {
  const { world, producers } = scene;
  const { cluster, random } = world;
  const records = sent?.outputs.map((output) => scene.addressed(output)) ?? [];
  const idempotencyKey = random.text(8);
  const answers = [];
  for (let tries = 1; tries <= triesMax; tries++) {
    const request = { records, group: offsets, idempotencyKey, timeoutMs: producers.pickTimeoutMs() };
    const answer = world.ask((ctx) => transact({ ctx, caller: administrator, limits }, request), world.pickHost());
    answers.push(answer);
    const patienceMs = world.hasFaults && random.chance(0.3) ? random.spread(20, 3_000) : 10_000;
    const heard = await Promise.race([answer, cluster.sleep(world.hasFaults ? patienceMs : limits.readMsMax)]);
    if (heard && (!isFailure(heard) || (heard instanceof LogError && !heard.retriable))) break;
  }
  const noted = Promise.all(answers).then((all) => {
    const written = all.flatMap((answer) => (isFailure(answer) ? [] : JSON.stringify(answer.written)));
    if (new Set(written).size > 1) throw new Violation("doubled output", `one key was told the offsets ${written}`);
    if (written.length > 0) cluster.count(written.length > 1 ? "transaction repeated" : "one-request commit");
    const wasRefused = all.every((answer) => answer instanceof LogError && answer.facts.written === "no");
    if (sent) sent.told = written.length > 0 ? "committed" : wasRefused ? "aborted" : "nothing";
  });
  world.act(noted);
}

/** Processors that poll over HTTP, and commit as `log.process` does. */
export function startRequestProcessors(scene: Scene): Processors {
  const { world } = scene;
  const { cluster, random } = world;
  const memberIds: (string | undefined)[] = [];
  const hasInstanceIds = random.chance(0.6);

  async function join(seat: number): Promise<string | undefined> {
    const sessionTimeoutMs = world.hasFaults ? random.pick([1_000, 3_000, 15_000]) : 60_000;
    const instanceId = hasInstanceIds ? `seat${seat}` : undefined;
    const request = { group, topics: [inputTopic], sessionTimeoutMs, instanceId, reset: "earliest" } as const;
    const answer = await world.ask((ctx) => joinGroup(ctx, request));
    return isFailure(answer) ? undefined : answer;
  }

  async function process(seat: number, maxRecords: number): Promise<void> {
    memberIds[seat] ??= await join(seat);
    const memberId = memberIds[seat];
    if (!memberId) return;
    const request = { group, memberId, commit: [], positions: [], maxRecords, waitMs: 0, ...pollLimits };
    const polled = await world.ask((ctx) => poll(ctx, request), world.pickHost());
    // A join that seemed to fail can land late, and fence this member. It then starts again, as its supervisor would have it.
    const isOut = polled instanceof LogError && ["UNKNOWN_MEMBER_ID", "FENCED_INSTANCE_ID"].includes(polled.code);
    if (isOut) memberIds[seat] = undefined;
    if (isFailure(polled) || polled.consumed.length === 0) return;
    const inputs = polled.records.list.map(({ id, offset }) => scene.inputAt(id.partition, offset));
    const offsets = { name: group, memberId, offsets: polled.consumed };
    const commit = () => sendWhole(scene, inputs.length > 0 ? scene.begin(inputs) : undefined, offsets);
    if (!world.hasFaults || random.chance(0.75)) return commit();
    // Its successor is a new member, or else the same one, which has given up waiting for its own work.
    if (random.chance(0.6)) memberIds[seat] = undefined;
    world.act(scene.hang().then(commit));
  }

  const leave = (memberId: string | undefined) => memberId && world.ask((ctx) => leaveGroup(ctx, { group, memberId }));

  return {
    operations: [0, 1].map((seat) => () => process(seat, random.between(1, 3)).then(() => cluster.sleep(20))),
    async advance() {
      await leave(memberIds.splice(1, 1)[0]);
      await process(0, 1_000);
    },
    stop: async () => leave(memberIds[0]),
  };
}
