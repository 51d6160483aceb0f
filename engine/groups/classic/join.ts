import { mapLimited } from "../../../shared/concurrency.ts";
import { LogError } from "../../../shared/errors.ts";
import { shortHash } from "../../../shared/hash.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { Join } from "../../../shared/protocol/groups/classic/join.ts";
import { identify, type MemberIdentity } from "../../../shared/protocol/groups/classic/requests.ts";
import { classicLimits, GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { findMetadata, type MemberMetadata } from "../../../shared/store/table/classic-members.ts";
import { callsAtOnceMax } from "../../../shared/store/table/cursors.ts";
import { requireFormat2 } from "../../../shared/store/table/groups.ts";
import { enter } from "./enter.ts";
import { type View, waitInGroup } from "./view.ts";

/** `memberId` is empty for a new member. */
export type JoinRequest = MemberIdentity &
  Readonly<{
    group: string;
    clientId: string;
    clientHost: string;
    sessionTimeoutMs: number;
    rebalanceTimeoutMs: number;
    protocolType: string;
    protocols: readonly Readonly<{ name: string; metadata: Uint8Array }>[];
    mustConfirmId: boolean;
    signal?: AbortSignal;
  }>;

export type Generation = Readonly<{
  id: number;
  protocol: string;
  leader: string;
  /** Only the leader is told them. */
  members: readonly (MemberIdentity & Readonly<{ metadata: Uint8Array }>)[];
}>;

/** Without a generation, the member must join again with this id. */
export type JoinResult = Readonly<{ memberId: string; generation?: Generation }>;

export const dataIdLength = 12;
const memberIdLength = 16;
const memberIdPrefixLengthMax = 64;
const digestLength = 16;

export async function joinClassic(ctx: Context, request: JoinRequest): Promise<JoinResult> {
  await requireFormat2(ctx, "A Kafka group");
  const proposal = proposalOf(ctx, request);
  const { id: memberId, instanceId } = proposal.member;
  const { view, joined } = await enter(ctx, request.group, { proposal, metadata: metadataOf(request) });
  if (joined.outcome === "told id") return { memberId };
  if (joined.outcome === "stays")
    return { memberId, generation: await generationOf(ctx, view, memberId, joined.leader) };
  const after = await waitInGroup(ctx, view, {
    ...request,
    identify: (classic) => identify(classic, { memberId, instanceId }),
    isOver: (classic) => classic.generation > joined.after,
  });
  return { memberId, generation: await generationOf(ctx, after, memberId, after.classic.leader) };
}

export function checkMemberDataSize(what: string, bytes: number): void {
  if (bytes <= classicLimits.memberDataBytesMax) return;
  const detail = `A member's ${what} is ${bytes} bytes; the limit is ${classicLimits.memberDataBytesMax}`;
  throw new LogError("MESSAGE_TOO_LARGE", detail);
}

const metadataOf = ({ clientId, clientHost, protocols }: JoinRequest): MemberMetadata => ({
  clientId,
  clientHost,
  metadata: protocols.map(({ metadata }) => metadata),
});

function proposalOf(ctx: Context, request: JoinRequest): Join {
  const { instanceId, sessionTimeoutMs, rebalanceTimeoutMs, protocolType, protocols, mustConfirmId } = request;
  if (sessionTimeoutMs < classicLimits.sessionTimeoutMsMin || sessionTimeoutMs > classicLimits.sessionTimeoutMsMax) {
    throw new GroupRefusal("INVALID_SESSION_TIMEOUT");
  }
  if (protocols.length > classicLimits.protocolsMax) throw new GroupRefusal("INCONSISTENT_GROUP_PROTOCOL");
  checkMemberDataSize(
    "metadata",
    protocols.reduce((sum, { metadata }) => sum + metadata.length, 0),
  );
  // Assignors sort members by id, and operators know them by it.
  const prefix = [...(instanceId ?? request.clientId)].slice(0, memberIdPrefixLengthMax).join("");
  const parts = protocols.flatMap(({ name, metadata }) => [JSON.stringify([name, metadata.length]), metadata]);
  const member = {
    id: request.memberId || `${prefix}-${ctx.random.text(memberIdLength)}`,
    instanceId,
    sessionTimeoutMs,
    rebalanceTimeoutMs,
    protocols: protocols.map(({ name }) => name),
    digest: shortHash(digestLength, ...parts),
    metadataId: ctx.random.text(dataIdLength),
  };
  return { member, protocolType, isNew: request.memberId === "", mustConfirmId };
}

/**
 * A gateway may see a generation only after the next rebalance has begun. The list of members can then be off, which
 * does no harm, because that generation's assignment is refused.
 */
async function generationOf(ctx: Context, view: View, memberId: string, leader = ""): Promise<Generation> {
  const { generation, protocol = "", members } = view.classic;
  const listed = await mapLimited(leader === memberId ? members : [], callsAtOnceMax, async (member) => {
    const stored = await findMetadata(ctx, view.group, member.metadataId);
    const metadata = stored?.metadata[member.protocols.indexOf(protocol)];
    return metadata ? [{ memberId: member.id, instanceId: member.instanceId, metadata }] : [];
  });
  return { id: generation, protocol, leader, members: listed.flat() };
}
