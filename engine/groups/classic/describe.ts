import { mapLimited } from "../../../shared/concurrency.ts";
import { consumerAssignment, consumerSubscription } from "../../../shared/kafka/wire/consumer-protocol.ts";
import { MalformedMessage } from "../../../shared/kafka/wire/reader.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { type ClassicState, sessionEndsAt } from "../../../shared/protocol/groups/classic/state.ts";
import type { Group } from "../../../shared/protocol/groups/group.ts";
import { findAssignment, findMetadata } from "../../../shared/store/table/classic-members.ts";
import { callsAtOnceMax } from "../../../shared/store/table/cursors.ts";
import type { View } from "./view.ts";

/** Members of other types, such as Connect's workers, share out something other than partitions. */
export const consumerProtocolType = "consumer";

/** To Kafka's tools, members that poll over HTTP are consumers in a stable group. */
export function classicSummaryOf({ members, classic }: Group): { state: ClassicState; protocolType: string } {
  if (members.length > 0) return { state: "Stable", protocolType: consumerProtocolType };
  return { state: classic?.state ?? "Empty", protocolType: classic?.protocolType ?? "" };
}

const noBytes: Uint8Array = new Uint8Array();

/** Each member with its metadata for the group's protocol, or else for its own first, and its last assignment. */
export function readClassicMembers(ctx: Context, { group, classic, heartbeats }: View) {
  return mapLimited(classic.members, callsAtOnceMax, async (member) => {
    const [stored, assignment] = await Promise.all([
      findMetadata(ctx, group, member.metadataId),
      member.assignmentId === undefined ? undefined : findAssignment(ctx, group, member.assignmentId),
    ]);
    return {
      memberId: member.id,
      instanceId: member.instanceId,
      clientId: stored?.clientId ?? "",
      clientHost: stored?.clientHost ?? "",
      sessionTimeoutMs: member.sessionTimeoutMs,
      expiresAt: sessionEndsAt(member, heartbeats),
      metadata: stored?.metadata[Math.max(0, member.protocols.indexOf(classic.protocol ?? ""))] ?? noBytes,
      assignment: assignment ?? noBytes,
    };
  });
}

/** Clients write these bytes, and only their leader has to understand them. */
function unlessMalformed<T>(decode: () => T): T | undefined {
  try {
    return decode();
  } catch (error) {
    if (error instanceof MalformedMessage) return undefined;
    throw error;
  }
}

export const subscribedTopicsIn = (metadata: Uint8Array): readonly string[] | undefined =>
  unlessMalformed(() => consumerSubscription.decode(metadata).topics);

export function assignedPartitionsIn(assignment: Uint8Array): { topic: string; partition: number }[] {
  const assigned = unlessMalformed(() => consumerAssignment.decode(assignment).assignedPartitions) ?? [];
  return assigned.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })));
}
