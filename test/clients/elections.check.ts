import { expect, test } from "vitest";
import { eventually } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { java } from "./processes.ts";

test("a Java consumer sees no error after a clean election, and the truncation after an unclean one", async () => {
  const { api, bootstrap, fault } = await startCluster();
  const config = { "min.insync.replicas": 1, "auto.leader.rebalance.enable": false };
  const { name, P } = await api.createTopic({ assignment: [[1, 2]], config });
  const consumer = await java("Follow", [bootstrap, name]);
  const expected = [];
  async function append(values: string[], ...printed: string[]) {
    await api.append(P, values, "?encoding=utf8");
    expected.push(...printed);
    await eventually(() => expect(consumer.lines()).toEqual(expected));
  }

  await append(["a"], "0 a");
  await fault(1, "down");
  await append(["b"], "1 b");
  await fault(1, "none");
  await api.reaches(P, { leader: 2, isr: [1, 2] });

  await fault(1, "down");
  await append(["lost", "lost"], "2 lost", "3 lost");
  await api.reaches(P, { isr: [2] });
  await fault(2, "down");
  await fault(1, "none");
  await api.reaches(P, { leader: null });
  await eventually(() => api.ok("POST", `${P}/election`, { type: "unclean" }));
  // The log grows past the consumer's position, so only the epochs can tell.
  await append(["c", "d", "e"], "truncated to 2", "2 c", "3 d", "4 e");
});
