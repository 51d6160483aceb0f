import type { PartitionState } from "../../../client/types.ts";
import { counted, digits } from "../format.ts";
import { ReplicaRow } from "./replica-row.tsx";
import { blockCount, percentAt, pointAt, type Scale, scaleFor, stretchOf, ticksOf } from "./scale.ts";

/** Every replica's copy of the log on one axis of offsets, with the high watermark across them. */
export function Picture({ state }: { state: PartitionState }) {
  const { lastStableOffset, highWatermark, logEndOffset, replicas } = state;
  const isUnstable = lastStableOffset < highWatermark;
  const scale = scaleFor(Math.min(lastStableOffset, ...replicas.map((replica) => replica.logEndOffset)), logEndOffset);
  return (
    <figure class="picture" style={{ "--blocks": blockCount }}>
      <Flag label="High watermark" offset={highWatermark} scale={scale} />
      <ul>
        {replicas.map((replica) => (
          <ReplicaRow key={replica.broker} replica={replica} state={state} scale={scale} />
        ))}
      </ul>
      {isUnstable && <Flag label="Last stable offset" offset={lastStableOffset} scale={scale} below />}
      <Axis state={state} scale={scale} />
      <figcaption class="legend">
        <span class="committed">Committed</span>
        {isUnstable && <span class="unstable">Behind an open transaction</span>}
        <span class="uncommitted">Stored, not committed yet</span>
        <span class="missing">Missing here</span>
        {replicas.some(({ damaged }) => damaged) && <span class="damaged">Damaged</span>}
        <em>One block is {counted(scale.step, "offset")}</em>
      </figcaption>
    </figure>
  );
}

function Flag({ label, offset, scale, below }: { label: string; offset: number; scale: Scale; below?: boolean }) {
  return (
    <div class="lane">
      <div class={below ? "track flags below" : "track flags"} style={{ "--at": `${percentAt(scale, offset)}%` }}>
        <span class="flag">
          {label} <b>{digits(offset)}</b>
        </span>
      </div>
    </div>
  );
}

function Axis({ state, scale }: { state: PartitionState; scale: Scale }) {
  const terms = state.epochs
    .map((term, index) => ({ ...term, end: state.epochs[index + 1]?.startOffset ?? Number.POSITIVE_INFINITY }))
    .filter(({ startOffset, end }) => end > Math.max(startOffset, scale.start));
  return (
    <div class="lane">
      <div class="track axis">
        <div class="ticks" aria-hidden="true">
          {ticksOf(scale).map((offset) => (
            <span key={offset} style={pointAt(scale, offset)}>
              {digits(offset)}
            </span>
          ))}
        </div>
        <ol class="epochs" aria-label="Epochs">
          {terms.map(({ epoch, startOffset, end }) => (
            <li
              key={epoch}
              style={stretchOf(scale, startOffset, end)}
              title={`Epoch ${epoch} began at offset ${digits(startOffset)}`}
            >
              <span>epoch</span> {epoch}
            </li>
          ))}
        </ol>
      </div>
    </div>
  );
}
