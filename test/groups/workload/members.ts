import { commitOffsets } from "../../../engine/groups/commit.ts";
import type { MemberCall } from "../../../engine/groups/member-session.ts";
import { joinGroup, leaveGroup } from "../../../engine/groups/membership.ts";
import { poll } from "../../../engine/groups/poll.ts";
import { LogError } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { assignorNames } from "../../../shared/protocol/groups/assignors.ts";
import type { SentOffset } from "../../../shared/protocol/groups/cursor.ts";
import type { StoreError } from "../../../shared/store-error.ts";
import { isFailure } from "../../simulator/seed/world.ts";
import type { Stage } from "../../simulator/workload.ts";
import { pollLimits } from "../sink.ts";
import type { Ledger } from "./ledger.ts";

type PollFields = Readonly<{ maxRecords: number; waitMs: number; commit?: []; positions?: [] }>;

/** Keeps a seed cheap. When they are used up, the members are as good as dead. */
const faultPhasePollsMax = 24;

/** Members that join, stall, lose responses, leave and die. Returns a function that makes one sound poll. */
export function startMembers({ cluster, topics, hasFaults }: Stage, ledger: Ledger, group: string) {
  const { random } = cluster;
  const assignor = random.pick(assignorNames);
  const pauseMsMax = random.pick([100, 1_000, 4_000]);
  let pollsLeft = faultPhasePollsMax;

  class Client {
    memberId?: string;
    positions: readonly SentOffset[] = [];

    async ask<T>(work: (ctx: Context, call: MemberCall) => Promise<T>) {
      const { memberId = "" } = this;
      const invoked = cluster.invoke("api", (ctx, invocation) => {
        if (memberId) ledger.members.set(invocation, memberId);
        return work(ctx, { group, memberId });
      });
      const answer = await invoked.catch((error: LogError | StoreError) => error);
      if (answer instanceof LogError && answer.code === "UNKNOWN_MEMBER_ID" && this.memberId === memberId) {
        cluster.count("member expelled");
        this.forget();
      }
      return answer;
    }

    /** Some clients carry their positions into their next membership. */
    forget() {
      this.memberId = undefined;
      if (random.chance(0.7)) this.positions = [];
    }

    async join(sessionTimeoutMs: number) {
      const request = { group, topics: [topics[0].name], assignor, sessionTimeoutMs, reset: "earliest" } as const;
      const answer = await this.ask((ctx) => joinGroup(ctx, request));
      if (!isFailure(answer)) this.memberId = answer;
    }

    request(fields: PollFields) {
      const { positions } = this;
      return this.ask((ctx, call) => poll(ctx, { ...call, commit: positions, positions, ...fields, ...pollLimits }));
    }

    async poll(fields: PollFields) {
      const answer = await this.request(fields);
      if (isFailure(answer)) return;
      if (answer.rejected.length > 0) cluster.count("commit fenced");
      for (const record of answer.records.list) ledger.process(record.id, record);
      this.positions = answer.positions;
    }
  }

  async function live(client: Client): Promise<void> {
    const sessionTimeoutMs = random.pick([1_000, 3_000, 15_000]);
    while (hasFaults() && pollsLeft > 0) {
      await cluster.sleep(random.below(pauseMsMax));
      if (!client.memberId) await client.join(sessionTimeoutMs);
      pollsLeft--;
      if (!client.memberId) continue;
      const fields = { maxRecords: random.pick([1, 5, 30]), waitMs: random.pick([0, 0, 500]) };
      const { positions } = client;
      const moves = {
        poll: () => client.poll(fields),
        readOn: () => client.poll({ ...fields, commit: [] }),
        commitOnly: () => client.poll({ ...fields, positions: [] }),
        heartbeat: () => client.poll({ maxRecords: 0, waitMs: 0 }),
        commit: () => client.ask((ctx, call) => commitOffsets(ctx, call, positions)),
        // The client gives up on a poll that then runs beside its next ones.
        loseResponse: () => cluster.spawn(client.request(fields)),
        stall: () => cluster.sleep(sessionTimeoutMs * 1.2),
        leave: () => client.ask(leaveGroup).then(() => client.forget()),
        die: () => client.forget(),
      };
      const weights = { poll: 8, readOn: 2, commitOnly: 2, heartbeat: 1, commit: 1, loseResponse: 3 };
      await moves[random.weighted({ ...weights, stall: 1, leave: 0.5, die: 0.7 })]();
    }
  }

  const lives = Array.from({ length: random.between(2, 3) }, () => live(new Client()));
  for (const life of lives) cluster.spawn(life);
  const last = new Client();
  return {
    async advance() {
      await Promise.all(lives);
      if (!last.memberId) await last.join(60_000);
      if (last.memberId) await last.poll({ maxRecords: 1_000, waitMs: 0 });
    },
    stop: () => last.memberId && last.ask(leaveGroup),
  };
}
