import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;

/** The tour that ../../libraries.check.ts describes. */
public class Tour {
  static final List<String> CODECS = List.of("uncompressed", "gzip", "snappy", "lz4", "zstd");

  public static void main(String[] args) throws Exception {
    String bootstrap = args[0], topic = args[1], group = args[2];
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    try (var admin = Admin.create(Settings.of(bootstrap))) {
      admin.createTopics(List.of(new NewTopic(topic, 2, (short) 3), new NewTopic("scratch", 1, (short) 1))).all().get();
      admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(3))).all().get();
      var retention = new AlterConfigOp(new ConfigEntry("retention.ms", "7200000"), AlterConfigOp.OpType.SET);
      admin.incrementalAlterConfigs(Map.of(resource, List.of(retention))).all().get();
      admin.deleteTopics(List.of("scratch")).all().get();

      transact(bootstrap, topic);
      produce(bootstrap, topic);
      consume(bootstrap, topic, group);

      for (var listed : admin.listGroups().all().get()) System.out.println("group " + listed.groupId());
      var config = admin.describeConfigs(List.of(resource)).all().get().get(resource);
      System.out.println("retention " + config.get("retention.ms").value());
    }
  }

  static ProducerRecord<String, String> record(String topic, String key, String value, String codec) {
    var record = new ProducerRecord<>(topic, key, value);
    record.headers().add("codec", codec.getBytes());
    return record;
  }

  static void transact(String bootstrap, String topic) throws Exception {
    try (var producer = new KafkaProducer<String, String>(Settings.of(bootstrap, "transactional.id", "tour"))) {
      producer.initTransactions();
      for (String value : List.of("aborted", "committed")) {
        producer.beginTransaction();
        producer.send(record(topic, "key", value, "uncompressed")).get();
        if (value.equals("aborted")) producer.abortTransaction();
        else producer.commitTransaction();
      }
    }
  }

  static void produce(String bootstrap, String topic) {
    for (String codec : CODECS) {
      var settings = Settings.of(bootstrap, "compression.type", codec.replace("uncompressed", "none"));
      try (var producer = new KafkaProducer<String, String>(settings)) {
        for (int n = 0; n < 100; n++) {
          producer.send(record(topic, "key-" + n, codec + "-" + n + "-" + "x".repeat(100), codec));
        }
      }
    }
  }

  static void consume(String bootstrap, String topic, String group) {
    var settings =
        Settings.of(bootstrap, "group.id", group, "auto.offset.reset", "earliest", "isolation.level", "read_committed");
    try (var consumer = new KafkaConsumer<String, String>(settings)) {
      consumer.subscribe(List.of(topic));
      for (int seen = 0; seen < 100 * CODECS.size() + 1; ) {
        for (var it : consumer.poll(Duration.ofSeconds(1))) {
          String codec = new String(it.headers().lastHeader("codec").value());
          System.out.printf("record %d %d %s %s %s%n", it.partition(), it.offset(), it.key(), it.value(), codec);
          seen++;
        }
      }
      consumer.commitSync();
    }
  }
}
