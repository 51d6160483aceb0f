import type { Group, GroupOffset } from "../../../client/types.ts";
import { briefly, counted, dateTime, labelOf, sum } from "../format.ts";
import { Verdict } from "../ui/layout.tsx";
import { Literal } from "../ui/literal.tsx";

const failuresShownMax = 3;
const errorCharsMax = 500;

/** Offsets that the group will never read: those it has yet to jump over, and those of its last jump. */
function missedIn({ deletedUnread, lastReset }: GroupOffset): number {
  const jumped = lastReset?.reason === "retention" ? lastReset.offset - (lastReset.from ?? lastReset.offset) : 0;
  return deletedUnread + jumped;
}

export function Warnings({ group: { paused, offsets, hiddenTopics } }: { group: Group }) {
  const missing = offsets.filter((offset) => missedIn(offset) > 0);
  const failures = offsets.flatMap((offset) => (offset.failure ? [{ ...offset, ...offset.failure }] : []));
  return (
    <>
      {hiddenTopics > 0 && (
        <Verdict tone="plain" title="Topics are hidden.">
          The lag leaves out {counted(hiddenTopics, "topic")} that this key may not describe.
        </Verdict>
      )}
      {paused && (
        <Verdict tone="warn" title="Paused.">
          The group gets no records until it is resumed.
        </Verdict>
      )}
      {missing.length > 0 && (
        <Verdict
          tone={missing.some(({ deletedUnread }) => deletedUnread > 0) ? "bad" : "warn"}
          title="Unread records were deleted."
        >
          The group missed {counted(sum(missing.map(missedIn)), "offset")} of {briefly(missing.map(labelOf))}. The lag
          does not count them.
        </Verdict>
      )}
      {failures.slice(0, failuresShownMax).map((failure) => (
        <Verdict key={labelOf(failure)} tone="bad" title={`Delivery of ${labelOf(failure)} fails.`}>
          After {counted(failure.attempts, "attempt")} since {dateTime(failure.since)}:{" "}
          <Literal text={failure.error.slice(0, errorCharsMax)} />
        </Verdict>
      ))}
      {failures.length > failuresShownMax && (
        <Verdict tone="bad" title="Delivery also fails">
          in {briefly(failures.slice(failuresShownMax).map(labelOf))}.
        </Verdict>
      )}
    </>
  );
}
