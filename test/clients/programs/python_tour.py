"""The tour that ../libraries.check.ts describes, with kafka-python."""

import sys
from itertools import islice

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import ConfigResource

bootstrap, topic, group = sys.argv[1:]
codecs = {"uncompressed": None, "gzip": "gzip"}

admin = KafkaAdminClient(bootstrap_servers=bootstrap)
admin.create_topics({topic: {"num_partitions": 2, "replication_factor": 3}, "scratch": {}})
admin.create_partitions({topic: 3})
admin.alter_configs([ConfigResource("topic", topic, {"retention.ms": "7200000"})])
admin.delete_topics(["scratch"])

producer = KafkaProducer(bootstrap_servers=bootstrap, transactional_id="tour")
producer.init_transactions()
for value, end in [(b"aborted", producer.abort_transaction), (b"committed", producer.commit_transaction)]:
    producer.begin_transaction()
    producer.send(topic, value, b"key", [("codec", b"uncompressed")]).get()
    end()
producer.close()

for codec, compression in codecs.items():
    producer = KafkaProducer(bootstrap_servers=bootstrap, compression_type=compression, linger_ms=50)
    for n in range(100):
        producer.send(topic, f"{codec}-{n}-{'x' * 100}".encode(), f"key-{n}".encode(), [("codec", codec.encode())])
    producer.close()

consumer = KafkaConsumer(
    topic, bootstrap_servers=bootstrap, group_id=group, auto_offset_reset="earliest", isolation_level="read_committed"
)
for record in islice(consumer, 100 * len(codecs) + 1):
    texts = (part.decode() for part in (record.key, record.value, record.headers[0][1]))
    print("record", record.partition, record.offset, *texts)
consumer.commit()
consumer.close()

for listed in admin.list_groups():
    print("group", listed["group_id"])
config = admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
print("retention", config["retention.ms"]["value"])
admin.close()
