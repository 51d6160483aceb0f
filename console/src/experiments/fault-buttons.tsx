import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { hasCode } from "../../../client/errors.ts";
import { useApi } from "../api.ts";
import { duration } from "../format.ts";
import { useAction } from "../ui/action.ts";
import { Button } from "../ui/button.tsx";
import { DialogButton } from "../ui/dialog.tsx";
import { Problem } from "../ui/problem.tsx";

type Mode = "none" | "down" | "slow" | "wipe";
export type Fault = Readonly<{ broker: number; mode: Mode }>;

export const Faults = createContext<Readonly<{ faults?: readonly Fault[]; unavailable?: string; refresh(): void }>>({
  refresh() {},
});

/** Long enough to see a replica trail, and short of the time after which it leaves the ISR by default. */
const slowDelayMs = 1_500;

/** A wipe leaves no fault behind, and nothing else shows it until the cluster next checks that broker's objects. */
const wipeShownMs = 10_000;

const switches = [
  { mode: "down", label: "Fail", tone: "bad", effect: "Every call to its store fails" },
  { mode: "slow", label: "Slow", tone: "warn", effect: `Every call to its store takes ${duration(slowDelayMs)} more` },
] as const;

export function FaultButtons({ broker }: { broker: number }) {
  const { transport } = useApi();
  const { faults, unavailable, refresh } = useContext(Faults);
  const action = useAction();
  // A new answer shows that the server is back, and what came of the request.
  useEffect(() => {
    if (hasCode(action.error, "NETWORK_ERROR", "REQUEST_TIMED_OUT")) action.clearError();
  }, [faults]);
  const [wiped, setWiped] = useState(false);
  useEffect(() => {
    if (!wiped) return;
    const timer = setTimeout(() => setWiped(false), wipeShownMs);
    return () => clearTimeout(timer);
  }, [wiped]);
  const present = faults?.find((fault) => fault.broker === broker)?.mode;
  const active = switches.find(({ mode }) => mode === present);
  async function set(mode: Mode): Promise<void> {
    const body = mode === "slow" ? { mode, delayMs: slowDelayMs } : { mode };
    await transport.request({ method: "PUT", path: `/dev/brokers/${broker}/fault`, body });
    setWiped(mode === "wipe");
    refresh();
  }
  return (
    <fieldset class="faults" aria-label={`Faults of broker ${broker}`}>
      {switches.map(({ mode, label, tone, effect }) => (
        <Button
          key={mode}
          unavailable={unavailable}
          look={mode === present ? `active ${tone}` : undefined}
          title={mode === present ? undefined : effect}
          onClick={() => action.run(() => set(mode === present ? "none" : mode))}
        >
          {mode === present ? "Heal" : label}
        </Button>
      ))}
      <DialogButton
        label="Wipe"
        unavailable={unavailable}
        title={`Wipe broker ${broker}?`}
        confirm="Wipe"
        danger
        onConfirm={() => set("wipe")}
      >
        <p>
          This deletes everything the broker stores, for every topic. The cluster soon notices, and restores it from the
          others. Records that have no other copy are lost for good.
        </p>
        {active && <p>It is {active.mode} now. A wipe also heals it, so it comes back empty.</p>}
      </DialogButton>
      {active && <b class={`small toned ${active.tone}`}>{active.mode}</b>}
      {wiped && !active && <b class="small toned bad">wiped</b>}
      {unavailable && <span class="small muted">{unavailable}</span>}
      <Problem error={action.error} />
    </fieldset>
  );
}
