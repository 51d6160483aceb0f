import { expect, test } from "vitest";
import { eventually, range } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { verifiableConsumer } from "./verifiable.ts";

async function withTopic() {
  const { api, bootstrap } = await startCluster();
  const { name, T } = await api.createTopic({ partitions: 4 });
  const sharesReach = (...sizes: number[]) =>
    eventually(async () => {
      const group = await api.get("/v1/groups/g");
      expect([group.kafka.state, group.members.map(({ assignment }) => assignment.length)]).toEqual(["Stable", sizes]);
      return group;
    });
  const appendToEach = (value: string) =>
    Promise.all(range(4).map((partition) => api.append(`${T}/partitions/${partition}`, [value], "?encoding=utf8")));
  return { api, sharesReach, appendToEach, join: (args: string[]) => verifiableConsumer(bootstrap, name, args) };
}

const valuesOf = (consumer) => consumer.events("record_data").map(({ value }) => value);

test("with the cooperative assignor, a Java consumer gives up only the partitions that move", async () => {
  const { join, sharesReach, appendToEach } = await withTopic();
  const cooperative = ["--assignment-strategy", "org.apache.kafka.clients.consumer.CooperativeStickyAssignor"];
  const first = await join(cooperative);
  await appendToEach("before");
  await eventually(() => expect(valuesOf(first)).toHaveLength(4));

  const second = await join(cooperative);
  expect((await sharesReach(2, 2)).kafka.assignor).toBe("cooperative-sticky");
  await appendToEach("after");
  await eventually(() => expect([valuesOf(first).length, valuesOf(second)]).toEqual([6, ["after", "after"]]));
  expect(first.revoked().sort()).toEqual(second.assigned().sort());
  expect(first.revoked()).toHaveLength(2);

  await second.stop();
  await sharesReach(4);
  expect(first.revoked()).toHaveLength(2);
});

test("a static Java consumer that is killed and started again gets its partitions back, with no rebalance", async () => {
  const { api, join, sharesReach, appendToEach } = await withTopic();
  const joinAs = (instanceId: string) => join(["--group-instance-id", instanceId]);
  const [stays, dies] = [await joinAs("a"), await joinAs("b")];
  const { generation } = await sharesReach(2, 2);
  await appendToEach("before");
  await eventually(async () =>
    expect((await api.get("/v1/groups/g")).offsets).toMatchObject(Array(4).fill({ offset: 1 })),
  );
  const revoked = stays.revoked();

  await dies.stop("SIGKILL");
  await appendToEach("after");
  const successor = await joinAs("b");
  await eventually(() => expect(valuesOf(successor)).toEqual(["after", "after"]));
  expect(successor.assigned().sort()).toEqual(dies.assigned().slice(-2).sort());
  expect([(await sharesReach(2, 2)).generation, stays.revoked()]).toEqual([generation, revoked]);

  await joinAs("b");
  expect((await successor.exited).stderr).toContain("FencedInstanceIdException");
});
