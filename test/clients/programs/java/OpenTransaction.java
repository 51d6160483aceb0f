import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Writes one record to a topic under a transactional id, and exits with the transaction open. */
public class OpenTransaction {
  public static void main(String[] args) throws Exception {
    var settings = Settings.of(args[0], "transactional.id", args[2], "transaction.timeout.ms", "600000");
    var producer = new KafkaProducer<String, String>(settings);
    producer.initTransactions();
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(args[1], "open")).get();
  }
}
