import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** {@code BOOTSTRAP TOPIC STEP...}, where a step is a transactional id, a colon, and begin, write, commit or abort. */
public class TransactionPeer {
  public static void main(String[] args) throws Exception {
    Map<String, KafkaProducer<String, String>> producers = new HashMap<>();
    for (String step : List.of(args).subList(2, args.length)) {
      String[] parts = step.split(":");
      var producer = producers.computeIfAbsent(parts[0], id -> connect(args[0], id));
      switch (parts[1]) {
        case "begin" -> producer.beginTransaction();
        case "write" -> producer.send(new ProducerRecord<>(args[1], parts[0])).get();
        case "commit" -> producer.commitTransaction();
        case "abort" -> producer.abortTransaction();
        default -> throw new IllegalArgumentException(step);
      }
    }
    producers.values().forEach(KafkaProducer::close);
  }

  static KafkaProducer<String, String> connect(String bootstrap, String id) {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "transactional.id", id);
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    producer.initTransactions();
    return producer;
  }
}
