import { commitClassic, readOffsets } from "../../../engine/groups/classic/offsets.ts";
import { settleGroup } from "../../../engine/groups/settle.ts";
import type { PartitionId } from "../../../shared/protocol/head.ts";
import { findGroup } from "../../../shared/store/table/groups.ts";
import { Violation } from "../check/violation.ts";
import type { Clients } from "../workload.ts";
import { ClassicMember } from "./classic-member.ts";
import type { World } from "./world.ts";

const group = "classic";
const instanceIds = [undefined, undefined, "static"];
const settleMsMax = 240_000;

/** Kafka consumers that join, commit, restart and leave, through gateways that freeze and die. */
export function startClassicGroup(world: World): Clients {
  const { cluster, random } = world;
  const { logs } = world;
  const newMember = (seat: number) => new ClassicMember(world, group, logs.length, instanceIds[seat]);
  const members = instanceIds.map((_, seat) => newMember(seat));
  /** By partition and generation. A static member that restarts carries on in its generation, and in its seat. */
  const owners = new Map<string, number>();
  /** What the latest generation to have fetched each partition's offset found. Members commit their generation. */
  const fetched = new Map<number, Readonly<{ generation: number; offset: number | undefined }>>();

  const fetchOffset = ({ connection }: ClassicMember, id: PartitionId) =>
    connection.ask(async ({ ctx }) => {
      const found = await findGroup(ctx, group);
      return found && (await readOffsets(ctx, found, [id]))[0]?.committed?.offset;
    });

  async function consume(member: ClassicMember, seat: number): Promise<void> {
    await member.keepUp();
    const { identity, own = [] } = member;
    const { generation } = identity;
    for (const log of logs.filter((_, partition) => own.includes(partition))) {
      const { id } = log;
      const place = `${log.name} in generation ${generation}`;
      if ((owners.get(place) ?? seat) !== seat) throw new Violation("two owners", `${place} has two owners`);
      owners.set(place, seat);
      const last = fetched.get(id.partition);
      const offset = await fetchOffset(member, id);
      if (last && !log.deleted && offset !== last.offset && (offset ?? 0) < last.generation) {
        throw new Violation("fenced commit", `a commit of generation ${offset} landed after ${place} had begun`);
      }
      if (generation > (fetched.get(id.partition)?.generation ?? 0)) fetched.set(id.partition, { generation, offset });
      const commit = { id, offset: generation, leaderEpoch: -1, metadata: "" };
      await member.connection.ask(({ ctx }) => commitClassic(ctx, group, identity, [commit]));
      cluster.count("classic commit");
    }
  }

  async function step(seat: number): Promise<void> {
    const member = members[seat] as ClassicMember;
    await consume(member, seat).catch((error: unknown) => member.hear(error));
  }

  async function operate(seat: number): Promise<void> {
    world.operations++;
    await step(seat);
    if (random.chance(0.9)) return;
    if (random.chance(0.4)) await members[seat]?.leave();
    members[seat] = newMember(seat);
  }

  /** One generation has all three members, and has committed in every partition. */
  function isSettled(): boolean {
    const generations = new Set(members.map(({ own, identity }) => own && identity.generation));
    const [generation] = generations;
    const hasCommitted = logs.every(({ id }) => fetched.get(id.partition)?.generation === generation);
    return generations.size === 1 && generation !== undefined && hasCommitted;
  }

  return {
    operations: instanceIds.map((_, seat) => () => operate(seat)),
    async finish() {
      const giveUpAt = cluster.now + settleMsMax;
      let hasSettled = false;
      const serve = async (seat: number) => {
        while (!hasSettled) {
          if (cluster.now > giveUpAt) throw new Violation("rebalance", "the classic group never becomes stable");
          await step(seat);
          hasSettled ||= isSettled();
          await cluster.sleep(1_000);
        }
        // Or another member's join would wait for this one.
        await members[seat]?.leave();
      };
      await Promise.all(members.map((_, seat) => serve(seat)));
      // It removes the cursors of a topic that has been deleted.
      await world.ask((ctx) => settleGroup(ctx, group));
    },
  };
}
