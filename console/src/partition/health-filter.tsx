import { digits } from "../format.ts";
import { Button } from "../ui/button.tsx";
import { type Health, healthLooks, type Rated, talliesOf } from "./health.ts";

type Props = Readonly<{
  partitions: readonly Rated[];
  chosen: Health | undefined;
  onChoose(health: Health | undefined): void;
}>;

/** The legend of the states that are present. Each is also a button that shows only its partitions. */
export function HealthFilter({ partitions, chosen, onChoose }: Props) {
  const present = talliesOf(partitions).filter(({ health, count }) => count > 0 || health === chosen);
  return (
    <fieldset class="row chips" aria-label="Filter by health">
      <Button look="plain" aria-pressed={!chosen} onClick={() => onChoose(undefined)}>
        All {digits(partitions.length)}
      </Button>
      {present.map(({ health, count }) => {
        const { label, tone, mark } = healthLooks[health];
        return (
          <Button key={health} look={tone} aria-pressed={health === chosen} onClick={() => onChoose(health)}>
            {mark && <sup aria-hidden="true">{mark}</sup>}
            {label} {digits(count)}
          </Button>
        );
      })}
    </fieldset>
  );
}
