import { withdraw } from "../../../../engine/push/enrol.ts";
import { type PushedEvent, pushRig } from "../../../groups/push-rig.ts";
import { topicName } from "../world.ts";
import { processorGroup as group, inputTopic, type Processors, type Scene } from "./scene.ts";

const base64Of = (bytes: Uint8Array | null) => bytes && Buffer.from(bytes).toString("base64");

/** A push handler that returns its output, and now and then fails. */
export function startPushProcessor(scene: Scene): Processors {
  const { world } = scene;
  const { cluster, random } = world;

  function handler({ records }: PushedEvent) {
    if (world.hasFaults && random.chance(0.05)) throw new Error("refused");
    cluster.count("handler returns records");
    const inputs = Object.values(records).flatMap((batch) => batch.map((it) => scene.inputAt(it.partition, it.offset)));
    return scene.begin(inputs).outputs.map((output) => {
      const { topic, partition, key, value, headers } = scene.addressed(output);
      const encoded = headers.map((header) => ({ key: header.key, value: base64Of(header.value) }));
      return { topic, partition, key: base64Of(key), value: base64Of(value), headers: encoded, encoding: "base64" };
    });
  }

  const settings = { group, topics: [inputTopic], outputTopics: [topicName], batchSize: random.pick([2, 4, 50]) };
  const rig = pushRig(cluster, world.delivery, settings, handler);
  rig.pumpChanges();
  rig.pumpSweeps();
  rig.start({ kind: "sweep" });
  return {
    operations: [],
    async advance() {},
    stop() {
      rig.attached = false;
      return world.ask((ctx) => withdraw(ctx, rig.consumer));
    },
  };
}
