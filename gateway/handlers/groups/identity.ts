import type { MemberIdentity } from "../../../shared/protocol/groups/classic/requests.ts";

export const identityOf = (sent: Readonly<{ memberId: string; groupInstanceId: string | null }>): MemberIdentity => ({
  memberId: sent.memberId,
  instanceId: sent.groupInstanceId ?? undefined,
});
