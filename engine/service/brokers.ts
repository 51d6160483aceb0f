import type { BrokerId } from "../../shared/protocol/head.ts";
import { onEverything } from "../../shared/protocol/scopes.ts";
import { readBrokers } from "../../shared/store/table/brokers.ts";
import * as admin from "../admin/operations.ts";
import { operation } from "./call.ts";

export const listBrokers = operation(
  (_cluster: object) => onEverything("describe"),
  ({ ctx }) => readBrokers(ctx),
);

export const setBrokerState = operation(
  (_broker: Readonly<{ id: BrokerId }>) => onEverything("admin"),
  ({ ctx }, { id }, state: "online" | "offline") => admin.setBrokerState(ctx, id, state),
);
