import { expect, test } from "vitest";
import { eventually } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { verifiableConsumer, verifiableProducer } from "./verifiable.ts";

const placesOf = (records) => records.map(({ partition, offset, value }) => `${partition}@${offset} ${value}`).sort();

test("nothing that VerifiableProducer sends is lost, doubled or reordered, through store faults and kill -9", async () => {
  const { api, bootstrap, fault, records, server } = await startCluster();
  const { name, T } = await api.createTopic({ partitions: 3, config: { "replica.lag.time.max.ms": 2_000 } });
  const consumer = await verifiableConsumer(bootstrap, name);
  const producer = await verifiableProducer(bootstrap, name, 500);
  const acknowledged = () => producer.events("producer_send_success");
  const goesOn = () => {
    const before = acknowledged().length;
    return eventually(() => expect(acknowledged().length).toBeGreaterThan(before + 1_000));
  };
  const heals = () => Promise.all([0, 1, 2].map((at) => api.reaches(`${T}/partitions/${at}`, { isr: [1, 2, 3] })));
  const refusesWrites = () => api.reaches(`${T}/partitions/0`, { isr: [3] });

  const steps = [
    [() => fault(1, "down")],
    [() => server.restart()],
    [heals, () => fault(2, "slow", 5_000)],
    [() => server.restart()],
    [heals, () => fault(3, "wipe")],
    [heals, () => fault(1, "down"), () => fault(2, "down"), refusesWrites, () => fault(2, "none")],
    [() => server.restart()],
  ];
  await goesOn();
  for (const step of steps) {
    for (const action of step) await action();
    await goesOn();
  }
  await producer.stop();

  const stored = await records(name);
  expect(producer.events("producer_send_error")).toEqual([]);
  expect(placesOf(stored)).toEqual(placesOf(acknowledged()));
  const numbers = stored.map(({ value }) => Number(value));
  expect(numbers.toSorted((a, b) => a - b)).toEqual([...numbers.keys()]);
  const overtaken = stored.filter(({ offset }, n) => offset > 0 && numbers[n] < numbers[n - 1]);
  expect(overtaken).toEqual([]);
  await eventually(() => expect(placesOf(consumer.events("record_data"))).toEqual(placesOf(stored)));
  console.log(`${stored.length} records`);
});
