"""The tour that ../libraries.check.ts describes."""

import sys

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic

bootstrap, topic, group = sys.argv[1:]
common = {"bootstrap.servers": bootstrap}
codecs = ["uncompressed", "gzip", "snappy", "lz4", "zstd"]


def results(futures):
    return [future.result() for future in futures.values()]


admin = AdminClient(common)
results(admin.create_topics([NewTopic(topic, 2, 3), NewTopic("scratch")]))
results(admin.create_partitions([NewPartitions(topic, 3)]))
retention = ConfigEntry("retention.ms", "7200000", incremental_operation=AlterConfigOpType.SET)
results(admin.incremental_alter_configs([ConfigResource("topic", topic, incremental_configs=[retention])]))
results(admin.delete_topics(["scratch"]))

producer = Producer({**common, "transactional.id": "tour"})
producer.init_transactions()
for value, end in [("aborted", producer.abort_transaction), ("committed", producer.commit_transaction)]:
    producer.begin_transaction()
    producer.produce(topic, value, "key", headers={"codec": "uncompressed"})
    producer.flush()
    end()

for codec in codecs:
    producer = Producer({**common, "enable.idempotence": True, "compression.type": codec.replace("uncompressed", "none")})
    for n in range(100):
        producer.produce(topic, f"{codec}-{n}-{'x' * 100}", f"key-{n}", headers={"codec": codec})
    producer.flush()

consumer = Consumer({**common, "group.id": group, "auto.offset.reset": "earliest", "enable.auto.commit": False})
consumer.subscribe([topic])
for _ in range(100 * len(codecs) + 1):
    record = consumer.poll()
    if record.error():
        raise KafkaException(record.error())
    texts = (part.decode() for part in (record.key(), record.value(), record.headers()[0][1]))
    print("record", record.partition(), record.offset(), *texts)
consumer.commit(asynchronous=False)
consumer.close()

for listed in admin.list_consumer_groups().result().valid:
    print("group", listed.group_id)
[config] = results(admin.describe_configs([ConfigResource("topic", topic)]))
print("retention", config["retention.ms"].value)
