import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.TopicPartition;

/** Prints a topic's first partition, and each truncation that it is told of. Any other error ends it. */
public class Follow {
  public static void main(String[] args) {
    var partition = new TopicPartition(args[1], 0);
    // With a reset policy, the consumer would move back without telling the application.
    try (var consumer = new KafkaConsumer<String, String>(Settings.of(args[0], "auto.offset.reset", "none"))) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (true) {
        try {
          for (var record : consumer.poll(Duration.ofSeconds(1))) {
            System.out.println(record.offset() + " " + record.value());
          }
        } catch (LogTruncationException truncation) {
          var divergence = truncation.divergentOffsets().get(partition);
          System.out.println("truncated to " + divergence.offset());
          consumer.seek(partition, divergence);
        }
      }
    }
  }
}
