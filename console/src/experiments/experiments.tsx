import type { ComponentChildren } from "preact";
import { useApi } from "../api.ts";
import { everyMs, usePolled } from "../polling.ts";
import { Slots } from "../slots.ts";
import { type Fault, FaultButtons, Faults } from "./fault-buttons.tsx";
import { Traffic } from "./traffic.tsx";
import "./experiments.css";

const filled = { BrokerControls: FaultButtons, PartitionControls: Traffic };

/** Adds the fault buttons and sample traffic, if the server has the fault route and this key may use it. */
export function Experiments({ children }: { children: ComponentChildren }) {
  const { transport } = useApi();
  const { data, refresh } = usePolled(
    () => transport.request<{ faults: Fault[] }>({ method: "GET", path: "/dev/faults" }),
    everyMs.calm,
  );
  return (
    <Faults.Provider value={{ faults: data?.faults ?? [], refresh }}>
      <Slots.Provider value={data ? filled : {}}>{children}</Slots.Provider>
    </Faults.Provider>
  );
}
