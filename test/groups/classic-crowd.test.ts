import { expect, test } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import { joinClassic } from "../../engine/groups/classic/join.ts";
import { memoryContext } from "../support/memory-context.ts";

test("members that join at the same moment share their writes, and a refused one spoils nothing", async () => {
  const { ctx, table } = memoryContext({ tuning: { initialRebalanceDelayMs: 0 } });
  await createTopic(ctx, { name: "t", partitions: 1 });
  let writes = 0;
  table.onChange(({ key }) => {
    if (key.sk === "group") writes++;
  });
  const join = (memberId, protocolType = "consumer") =>
    joinClassic(ctx, {
      group: "g",
      memberId,
      clientId: "crowd",
      clientHost: "127.0.0.1",
      sessionTimeoutMs: 30_000,
      rebalanceTimeoutMs: 60_000,
      protocolType,
      protocols: [{ name: "range", metadata: new Uint8Array([1]) }],
      mustConfirmId: true,
    });
  // Until they come back with these ids, they hold the rebalance open.
  const told = await Promise.all(Array.from({ length: 200 }, () => join("")));
  const [first, ...others] = told.map(({ memberId }) => memberId);

  const joining = [join(first)];
  const refused = join("", "connect");
  joining.push(...others.map((id) => join(id)));

  await expect(refused).rejects.toThrow("INCONSISTENT_GROUP_PROTOCOL");
  const answers = await Promise.all(joining);
  expect(new Set(answers.map(({ generation }) => generation.id))).toEqual(new Set([1]));
  expect(answers.flatMap(({ generation }) => generation.members)).toHaveLength(200);
  expect(writes).toBeLessThan(10);
});
