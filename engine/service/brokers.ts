import type { BrokerId } from "../../shared/protocol/head.ts";
import { onEverything } from "../../shared/protocol/scopes.ts";
import { readBrokers } from "../../shared/store/table/brokers.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import * as admin from "../admin/operations.ts";
import { type Call, operation } from "./call.ts";

export const listBrokers = operation(
  (_cluster: object) => onEverything("describe"),
  ({ ctx }) => readBrokers(ctx),
);

export const setBrokerState = operation(
  (_broker: Readonly<{ id: BrokerId }>) => onEverything("admin"),
  ({ ctx }, { id }, state: "online" | "offline") => admin.setBrokerState(ctx, id, state),
);

/** For any caller, as part of Kafka's Metadata. It is only a hint, so it is empty if the table does not answer. */
export async function brokersOutOfService({ ctx }: Call): Promise<BrokerId[]> {
  const brokers = await attempt(readBrokers(ctx));
  if (brokers instanceof StoreError) return [];
  return brokers.filter(({ state, healthy }) => state === "offline" || !healthy).map(({ id }) => id);
}
