// The tour that ../libraries.check.ts describes.
const { CompressionTypes, ConfigResourceTypes, Kafka, logLevel, Partitioners } = require("kafkajs");

const [bootstrap, topic, groupId] = process.argv.slice(2);
const kafka = new Kafka({ brokers: [bootstrap], logLevel: logLevel.NOTHING });
const codecs = { uncompressed: CompressionTypes.None, gzip: CompressionTypes.GZIP };
const resource = { type: ConfigResourceTypes.TOPIC, name: topic };

async function administer(admin) {
  await admin.createTopics({ topics: [{ topic, numPartitions: 2, replicationFactor: 3 }, { topic: "scratch" }] });
  await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
  await admin.alterConfigs({
    resources: [{ ...resource, configEntries: [{ name: "retention.ms", value: "7200000" }] }],
  });
  await admin.deleteTopics({ topics: ["scratch"] });
}

async function connected(settings) {
  const producer = kafka.producer({
    idempotent: true,
    createPartitioner: Partitioners.DefaultPartitioner,
    ...settings,
  });
  await producer.connect();
  return producer;
}

async function produce() {
  const transactional = await connected({ transactionalId: "tour" });
  for (const value of ["aborted", "committed"]) {
    const transaction = await transactional.transaction();
    await transaction.send({ topic, messages: [{ key: "key", value, headers: { codec: "uncompressed" } }] });
    await (value === "aborted" ? transaction.abort() : transaction.commit());
  }
  const producer = await connected({});
  for (const [codec, compression] of Object.entries(codecs)) {
    const messages = Array.from({ length: 100 }, (_, n) => ({
      key: `key-${n}`,
      value: `${codec}-${n}-${"x".repeat(100)}`,
      headers: { codec },
    }));
    await producer.send({ topic, compression, messages });
  }
  await Promise.all([transactional.disconnect(), producer.disconnect()]);
}

async function consume() {
  const consumer = kafka.consumer({ groupId, maxWaitTimeInMs: 200 });
  await consumer.subscribe({ topic, fromBeginning: true });
  let left = 100 * Object.keys(codecs).length + 1;
  await new Promise((resolve, reject) => {
    consumer.on(consumer.events.CRASH, ({ payload }) => reject(payload.error));
    async function eachMessage({ partition, message: { offset, key, value, headers } }) {
      console.log(["record", partition, offset, key, value, headers.codec].join(" "));
      if (--left === 0) resolve();
    }
    consumer.run({ eachMessage }).catch(reject);
  });
  await consumer.disconnect();
}

async function main() {
  const admin = kafka.admin();
  await admin.connect();
  await administer(admin);
  await produce();
  await consume();
  for (const group of (await admin.listGroups()).groups) console.log("group", group.groupId);
  const { resources } = await admin.describeConfigs({ resources: [{ ...resource, configNames: ["retention.ms"] }] });
  console.log("retention", resources[0].configEntries[0].configValue);
  await admin.disconnect();
}

main();
