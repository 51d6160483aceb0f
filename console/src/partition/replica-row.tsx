import { useContext } from "preact/hooks";
import type { PartitionState } from "../../../client/types.ts";
import { digits, duration } from "../format.ts";
import { Slots } from "../slots.ts";
import { Badge } from "../ui/layout.tsx";
import { pointAt, type Scale, stretchOf } from "./scale.ts";

type Props = Readonly<{ replica: PartitionState["replicas"][number]; state: PartitionState; scale: Scale }>;

export function ReplicaRow({ replica: { broker, logEndOffset: end, lagMs, damaged }, state, scale }: Props) {
  const { BrokerControls } = useContext(Slots);
  const { lastStableOffset, highWatermark, logStartOffset, logEndOffset } = state;
  const inSync = state.isr.includes(broker);
  const behind = logEndOffset - end;
  return (
    <li class={`lane replica ${damaged ? "damaged" : inSync ? "" : "out"}`} aria-label={`Broker ${broker}`}>
      <div class="who">
        <div class="row">
          <strong>Broker {broker}</strong>
          {broker === state.leader ? (
            <Badge tone="accent">Leader</Badge>
          ) : (
            <Badge tone={inSync && !damaged ? "good" : "warn"}>{inSync ? "In sync" : "Out of sync"}</Badge>
          )}
        </div>
        {BrokerControls && <BrokerControls broker={broker} />}
      </div>
      <div class="track" aria-hidden="true">
        <div class="blocks">
          <i class="missing" style={stretchOf(scale, end, logEndOffset)} />
          <i class="uncommitted" style={stretchOf(scale, logStartOffset, end)} />
          <i class="committed" style={stretchOf(scale, logStartOffset, Math.min(end, highWatermark))} />
          <i class="unstable" style={stretchOf(scale, lastStableOffset, Math.min(end, highWatermark))} />
        </div>
        {lastStableOffset < highWatermark && <i class="stable-end" style={pointAt(scale, lastStableOffset)} />}
        <i class="watermark" style={pointAt(scale, highWatermark)} />
      </div>
      <div class="end">
        <span>
          <span class="muted">Log end</span> <b>{digits(end)}</b>
        </span>
        {damaged ? (
          <span class="small toned bad">damaged</span>
        ) : (
          <span class={behind > 0 ? "small toned warn" : "small muted"}>
            {behind > 0 ? `${digits(behind)} behind${lagMs ? `, ${duration(lagMs)}` : ""}` : "up to date"}
          </span>
        )}
      </div>
    </li>
  );
}
