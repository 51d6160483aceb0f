import type { ComponentChildren } from "preact";
import { onEverything } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { everyMs, usePolled } from "../polling.ts";
import { useLacking } from "../rights.ts";
import { Slots } from "../slots.ts";
import { type Fault, FaultButtons, Faults } from "./fault-buttons.tsx";
import { Traffic } from "./traffic.tsx";
import "./experiments.css";

const filled = { BrokerControls: FaultButtons, PartitionControls: Traffic };

/** Adds the fault buttons and sample traffic. */
export function Experiments({ children }: { children: ComponentChildren }) {
  const { transport } = useApi();
  const unavailable = useLacking(onEverything("admin"));
  const { data, refresh } = usePolled(
    async () =>
      unavailable ? undefined : transport.request<{ faults: Fault[] }>({ method: "GET", path: "/dev/faults" }),
    everyMs.calm,
  );
  return (
    <Faults.Provider value={{ faults: data?.faults, unavailable, refresh }}>
      <Slots.Provider value={filled}>{children}</Slots.Provider>
    </Faults.Provider>
  );
}
