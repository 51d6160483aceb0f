// Prints the first value of a topic, or why kafkajs cannot read it.
const { Kafka, logLevel } = require("kafkajs");

const [bootstrap, topic] = process.argv.slice(2);
const consumer = new Kafka({ brokers: [bootstrap], logLevel: logLevel.NOTHING }).consumer({ groupId: topic });

function finish(text) {
  console.log(text);
  process.exit(0);
}

consumer.on(consumer.events.CRASH, ({ payload }) => finish(payload.error.message));
consumer
  .subscribe({ topic, fromBeginning: true })
  .then(() => consumer.run({ eachMessage: async ({ message }) => finish(String(message.value)) }));
