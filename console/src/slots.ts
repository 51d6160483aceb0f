import { createContext, type FunctionComponent } from "preact";
import type { PartitionRef } from "./route.ts";

/** Places in the pages that the local edition fills. Deployed, they stay empty and their code is not bundled. */
export const Slots = createContext<
  Readonly<{
    BrokerControls?: FunctionComponent<{ broker: number }>;
    PartitionControls?: FunctionComponent<PartitionRef>;
  }>
>({});
