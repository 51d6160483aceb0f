import { clockTime, digits, duration, roundStep } from "../format.ts";

export type Sample = Readonly<{ time: number; lag: number }>;

export const sampleEveryMs = 2_000;
const spanMsMin = 20_000;
const spanMsMax = 600_000;
/** A longer silence, as while the tab was hidden, is drawn as a gap rather than guessed. */
const gapMs = 15_000;
const gridSteps = 5;

export const withSample = (samples: readonly Sample[], sample: Sample): Sample[] => [
  ...samples.filter(({ time }) => time > sample.time - spanMsMax),
  sample,
];

function runsOf(samples: readonly Sample[]): Sample[][] {
  const runs: Sample[][] = [];
  let previous = Number.NEGATIVE_INFINITY;
  for (const sample of samples) {
    if (sample.time - previous > gapMs) runs.push([]);
    runs.at(-1)?.push(sample);
    previous = sample.time;
  }
  return runs;
}

export function LagChart({ samples }: { samples: readonly Sample[] }) {
  const [first] = samples;
  const last = samples.at(-1);
  if (!first || !last) return null;
  const spanMs = Math.max(spanMsMin, last.time - first.time);
  const peak = Math.max(...samples.map(({ lag }) => lag));
  const step = roundStep((step) => step * gridSteps >= peak);
  const x = ({ time }: Sample) => (100 * (time - first.time)) / spanMs;
  const y = ({ lag }: Sample) => 100 - (100 * lag) / (step * gridSteps);
  const summary = `Lag went from ${digits(first.lag)} to ${digits(last.lag)}, at most ${digits(peak)}`;
  return (
    <figure class="chart">
      <div class="levels" aria-hidden="true">
        {Array.from({ length: gridSteps + 1 }, (_, level) => (
          <span key={level}>{digits((gridSteps - level) * step)}</span>
        ))}
      </div>
      <div class="plot" style={{ "--steps": gridSteps }}>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={summary}>
          {runsOf(samples).map((run) => {
            const line = run.map((sample) => `${x(sample)},${y(sample)}`).join(" ");
            const floor = `${x(run.at(-1) ?? last)},100 ${x(run[0] ?? first)},100`;
            return (
              <g key={run[0]?.time}>
                <polygon points={`${line} ${floor}`} />
                <polyline points={line} />
              </g>
            );
          })}
        </svg>
        <i style={{ left: `${x(last)}%`, top: `${y(last)}%` }} />
      </div>
      <div class="times" aria-hidden="true">
        <span>{clockTime(first.time)}</span>
        <span>{clockTime(first.time + spanMs)}</span>
      </div>
      <figcaption>
        Lag is the committed records that the group has yet to process. It is sampled while this page is open, for the
        last {duration(spanMsMax)}.
      </figcaption>
    </figure>
  );
}
