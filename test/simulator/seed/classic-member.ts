import { joinClassic } from "../../../engine/groups/classic/join.ts";
import { heartbeatClassic, leaveClassic } from "../../../engine/groups/classic/session.ts";
import { syncClassic } from "../../../engine/groups/classic/sync.ts";
import type { MemberOfGeneration } from "../../../shared/protocol/groups/classic/requests.ts";
import { asRefusal, Connection, codeOf } from "./kafka-client.ts";
import type { World } from "./world.ts";

/** Longer than any two clocks differ by. */
const calmTimeoutMs = 30_000;

/** One run of a Kafka consumer, in a group that shares out the partitions `0` to `partitions - 1`. */
export class ClassicMember {
  readonly connection: Connection;
  identity: MemberOfGeneration;
  /** Undefined until it has joined, and again once it has heard of a rebalance. */
  own: readonly number[] | undefined;
  readonly #world: World;
  readonly #group: string;
  readonly #partitions: number;

  constructor(world: World, group: string, partitions: number, instanceId?: string) {
    this.connection = new Connection(world);
    this.identity = { memberId: "", instanceId, generation: -1 };
    this.#world = world;
    this.#group = group;
    this.#partitions = partitions;
  }

  /** Sends a heartbeat, and joins if it has to. True if its partitions have just been assigned. */
  async keepUp(): Promise<boolean> {
    const { identity } = this;
    const beat = () => this.connection.ask(({ ctx }) => heartbeatClassic(ctx, this.#group, identity));
    if (this.own) await beat().catch((error: unknown) => this.hear(error));
    if (this.own) return false;
    await this.#join().catch((error: unknown) => this.hear(error));
    return this.own !== undefined;
  }

  /** Acts on the refusal of any request that named this member. */
  hear(error: unknown): void {
    const code = codeOf(asRefusal(error));
    const isOut = code === "UNKNOWN_MEMBER_ID" || code === "FENCED_INSTANCE_ID";
    if (isOut) this.identity = { ...this.identity, memberId: "" };
    if (isOut || code === "ILLEGAL_GENERATION" || code === "REBALANCE_IN_PROGRESS") this.own = undefined;
  }

  leave(): Promise<unknown> {
    const { identity } = this;
    return this.connection.ask(({ ctx }) => leaveClassic(ctx, this.#group, [identity])).catch(asRefusal);
  }

  async #join(): Promise<void> {
    const { cluster, random, hasFaults } = this.#world;
    const group = this.#group;
    const request = {
      ...this.identity,
      group,
      clientId: "c",
      clientHost: "",
      sessionTimeoutMs: hasFaults ? 6_000 : calmTimeoutMs,
      rebalanceTimeoutMs: hasFaults ? random.pick([1_000, 4_000]) : calmTimeoutMs,
      protocolType: "test",
      protocols: [{ name: "p", metadata: new Uint8Array() }],
      mustConfirmId: true,
    };
    const { memberId, generation } = await this.connection.ask(({ ctx, signal }) =>
      joinClassic(ctx, { ...request, signal }),
    );
    const identity = { ...this.identity, memberId, generation: generation?.id ?? -1 };
    this.identity = identity;
    if (!generation) return request.memberId === "" ? this.#join() : undefined;
    const { members } = generation;
    const shift = random.below(members.length);
    const all = Array.from({ length: this.#partitions }, (_, partition) => partition);
    const shareOf = (seat: number) => Uint8Array.from(all.filter((at) => (at + shift) % members.length === seat));
    const assignments = new Map(members.map((member, seat) => [member.memberId, shareOf(seat)]));
    const sync = { ...identity, group, assignments };
    this.own = [...(await this.connection.ask(({ ctx, signal }) => syncClassic(ctx, { ...sync, signal })))];
    cluster.count("classic member assigned");
  }
}
