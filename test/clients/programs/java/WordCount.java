import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Produced;

/** Counts the words of the topic "lines" into "counts", exactly once. Takes an address and a folder for its state. */
public class WordCount {
  public static void main(String[] args) {
    var builder = new StreamsBuilder();
    var text = Serdes.String();
    builder.stream("lines", Consumed.with(text, text))
        .flatMapValues(line -> List.of(line.split(" ")))
        .groupBy((key, word) -> word, Grouped.with(text, text))
        .count()
        .toStream()
        .mapValues(count -> Long.toString(count))
        .to("counts", Produced.with(text, text));

    var settings = new java.util.Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("state.dir", args[1]);
    settings.put("application.id", "word-count");
    settings.put("processing.guarantee", "exactly_once_v2");
    // With no cache every count is written, so the output shows each word that was lost or counted twice.
    settings.put("statestore.cache.max.bytes", 0);
    settings.put("session.timeout.ms", 6_000);
    settings.put("heartbeat.interval.ms", 1_000);
    var streams = new KafkaStreams(builder.build(), settings);
    streams.setUncaughtExceptionHandler(error -> StreamThreadExceptionResponse.REPLACE_THREAD);
    streams.start();
  }
}
