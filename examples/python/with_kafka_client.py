"""Produces orders and reads them in a group, with an ordinary Kafka client: pip install kafka-python"""

import json
import os

from kafka import KafkaConsumer, KafkaProducer

SERVERS = os.environ.get("BOOTSTRAP_SERVERS", "127.0.0.1:9092").split(",")
TOPIC = "kafka-orders"

# The local server creates the topic at its first use.
producer = KafkaProducer(bootstrap_servers=SERVERS, acks="all")
for cents in (1250, 300):
    producer.send(TOPIC, key=b"ann", value=json.dumps({"cents": cents}).encode()).get(timeout=30)
producer.close()

consumer = KafkaConsumer(
    TOPIC, bootstrap_servers=SERVERS, group_id="kafka-billing", auto_offset_reset="earliest", enable_auto_commit=False
)
for _ in range(2):
    record = next(consumer)
    print(f"{record.key.decode()} paid {json.loads(record.value)['cents']} cents")
    consumer.commit()
consumer.close()
