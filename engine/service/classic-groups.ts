// Groups of either protocol, as Kafka's tools see them.

import { mapLimited } from "../../shared/concurrency.ts";
import { consumerAssignment, consumerSubscription } from "../../shared/kafka/wire/consumer-protocol.ts";
import { type Group, hasClassicMembers, type Member, topicNamesOf } from "../../shared/protocol/groups/group.ts";
import { allows, onGroup, onTopic, type Principal } from "../../shared/protocol/scopes.ts";
import { callsAtOnceMax } from "../../shared/store/table/cursors.ts";
import { allGroups } from "../../shared/store/table/groups.ts";
import * as admin from "../groups/admin.ts";
import { classicSummaryOf, readClassicMembers } from "../groups/classic/describe.ts";
import { findView } from "../groups/classic/view.ts";
import { settleGroup } from "../groups/settle.ts";
import type { Call } from "./call.ts";
import { classicOperation } from "./classic-members.ts";

/** Every wanted group that the caller may describe. Kafka's protocol has no pages. */
export async function listGroups({ ctx, caller }: Call, isWanted: (name: string) => boolean) {
  const visible = (await allGroups(ctx)).filter(
    ({ name }) => isWanted(name) && allows(caller, onGroup("describe", name)),
  );
  const groups = await mapLimited(visible, callsAtOnceMax, async (listed) => {
    // Members that have all died stay listed until someone looks at their group.
    const hasMembers = listed.members.length > 0 || hasClassicMembers(listed);
    const group = hasMembers ? (await settleGroup(ctx, listed.name))?.group : listed;
    return group ? [{ name: group.name, ...classicSummaryOf(group) }] : [];
  });
  return groups.flat();
}

/** Undefined if there is no such group. */
export const describeGroup = classicOperation("describe", async ({ ctx, caller }, name) => {
  const view = await findView(ctx, name);
  if (!view) return undefined;
  if (view.group.members.length === 0) {
    const members = await readClassicMembers(ctx, view);
    return { ...classicSummaryOf(view.group), protocol: view.classic.protocol, members };
  }
  const { group, members } = await admin.requireSettled(ctx, name);
  const described = members.map((member) => asConsumer(caller, group, member));
  return { ...classicSummaryOf(group), protocol: members[0]?.assignor, members: described };
});

/** A member that polls over HTTP, or the push consumer, in the bytes that a Kafka consumer would have. */
function asConsumer(caller: Principal, group: Group, member: Member) {
  const topics = topicNamesOf(member).filter((topic) => allows(caller, onTopic("describe", topic)));
  const assignedPartitions = group.topics
    .filter(({ name }) => topics.includes(name))
    .map(({ name, targets }) => ({
      topic: name,
      partitions: targets.flatMap((id, at) => (id === member.id ? at : [])),
    }));
  return {
    memberId: member.id,
    instanceId: undefined,
    clientId: member.assignor === "push" ? "push" : "http",
    clientHost: "",
    metadata: consumerSubscription.encode({ topics }, 0),
    assignment: consumerAssignment.encode({ assignedPartitions }, 0),
  };
}

export const deleteGroup = classicOperation("admin", ({ ctx }, name) => admin.deleteGroup(ctx, name));
