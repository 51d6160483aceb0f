import type { CatchUpReply, CatchUpRequest, Followers, StoreReply, StoreRequest } from "../ports/followers.ts";

/** The follower function's event. The largest batch, in base64, still fits Lambda's 6 MB. */
export type FollowerCall =
  | Readonly<{ call: "store"; base64: string } & Omit<StoreRequest, "bytes">>
  | Readonly<{ call: "catchUp" } & CatchUpRequest>;

export function storeCall({ bytes, ...request }: StoreRequest): FollowerCall {
  const base64 = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
  return { call: "store", base64, ...request };
}

export const catchUpCall = (request: CatchUpRequest): FollowerCall => ({ call: "catchUp", ...request });

/** What the follower function does with its event. A call from a later release fails, so the leader does the work. */
export async function serveFollowerCall(followers: Followers, event: FollowerCall): Promise<StoreReply | CatchUpReply> {
  if (event.call === "store") {
    const { call: _call, base64, ...request } = event;
    return followers.store({ ...request, bytes: Buffer.from(base64, "base64") });
  }
  const { call, ...request } = event;
  if (call !== "catchUp") throw new Error(`The follower knows no call named ${JSON.stringify(call)}`);
  return followers.catchUp(request);
}
