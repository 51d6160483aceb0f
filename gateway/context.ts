// What every handler of the gateway shares: the engine, the host's settings, and the nodes as clients see them.
import type { SharedHeads } from "../engine/leader/shared-heads.ts";
import type { Call as ServiceCall } from "../engine/service/call.ts";
import { mebibyte } from "../shared/limits.ts";
import type { Context } from "../shared/ports/context.ts";
import type { LogFields } from "../shared/ports/services.ts";
import type { Principal } from "../shared/protocol/scopes.ts";
import { type Call, type Handler, handlerFactory } from "./handler.ts";

export type GatewayContext = Readonly<{
  engine: Context;
  heads: SharedHeads;
  clusterId: string;
  /** The host in Metadata. Without it, each client is given the address that it connected to. */
  advertisedHost?: string | undefined;
  /** For a topic whose creator names no count. */
  defaultPartitions: number;
  autoCreateTopics: boolean;
  /** Logs who changed what. */
  audit(by: Readonly<{ principal: Principal; clientId: string }>, operation: string, fields: LogFields): void;
}>;

export type GatewayCall = Call<GatewayContext, Principal>;
export type GatewayHandler = Handler<GatewayContext, Principal>;

export const handler = handlerFactory<GatewayContext, Principal>();

/** Clients give up on a request after 30 s. */
export const kafkaLimits = { readMsMax: 28_000, responseBytesMax: 16 * mebibyte };

/** The first argument of every function in engine/service/. */
export function serviceCall({ ctx, principal, signal }: GatewayCall): ServiceCall {
  return { ctx: ctx.engine, caller: principal, limits: kafkaLimits, signal };
}

export type Node = Readonly<{ nodeId: number; host: string; port: number }>;

/** One node for each broker. Any of them serves any partition and any group. */
export function nodesOf({ ctx, localAddress, ports }: GatewayCall): Node[] {
  const host = ctx.advertisedHost ?? localAddress.replace(/^::ffff:(?=\d+\.)/, "");
  return Array.from(ports, ([nodeId, port]) => ({ nodeId, host, port }));
}

/** Clients send admin requests to this node, though any would do. */
export const controllerOf = ({ ports }: GatewayCall): number => Math.min(...ports.keys());
