import java.io.*;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** Kafka's side of the comparison. Reads a command a line and answers each with a line of JSON; a failure ends it. */
public class KafkaDriver {
  static final int batchBytesMax = 1 << 20;
  /** What one cairnlog fetch returns at most. */
  static final int fetchBytesMax = 4 << 20;
  static final Duration waitMax = Duration.ofSeconds(60);

  static final ExecutorService threads = Executors.newCachedThreadPool();
  static final Map<String, Steady> steadies = new HashMap<>();
  static String servers;
  static byte[] values;
  static int recordBytes, pauseMs, steadyAcks;
  static Admin admin;

  public static void main(String[] args) {
    try {
      servers = args[0];
      values = Files.readAllBytes(Path.of(args[1]));
      recordBytes = Integer.parseInt(args[2]);
      pauseMs = Integer.parseInt(args[3]);
      steadyAcks = Integer.parseInt(args[4]);
      var input = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = input.readLine()) != null; ) System.out.println(obey(line.split("\t")));
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  static Object obey(String[] words) throws Exception {
    var name = words[1];
    var numbers = Arrays.stream(words).skip(2).mapToInt(Integer::parseInt).toArray();
    return switch (words[0]) {
      case "format" -> format(name);
      case "connect" -> connect();
      case "create" -> create(name, numbers[0] == 1);
      case "delete" -> admin.deleteTopics(List.of(name)).all().get();
      case "produce" -> produce(name, numbers[0], numbers[1], numbers[2], numbers[3]);
      case "read" -> read(name);
      case "deliver" -> deliver(name, numbers[0]);
      case "begin" -> steadies.put(name, new Steady(name));
      case "end" -> steadies.remove(name).end();
      case "state" -> state(name);
      default -> throw new IllegalArgumentException(words[0]);
    };
  }

  static Object format(String config) {
    String[] args = {"format", "--cluster-id", "Y2Fpcm5sb2ctYmVuY2gtMQ", "--config", config};
    check(kafka.tools.StorageTool.execute(args, System.err) == 0, "could not format for " + config);
    return null;
  }

  static Object connect() throws Exception {
    admin = Admin.create(settings(Map.of("default.api.timeout.ms", 300_000)));
    while (admin.describeCluster().nodes().get().size() < 3) Thread.sleep(500);
    return null;
  }

  static Object create(String topic, boolean flushes) throws Exception {
    var config = new HashMap<>(Map.of("min.insync.replicas", "2"));
    if (flushes) config.put("flush.messages", "1");
    return admin.createTopics(List.of(new NewTopic(topic, Map.of(0, List.of(1, 2, 3))).configs(config))).all().get();
  }

  static String state(String topic) throws Exception {
    var partition = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().get(0);
    var leader = partition.leader() == null ? null : partition.leader().id();
    return "{\"leader\": " + leader + ", \"inSync\": " + partition.isr().size() + "}";
  }

  static String produce(String topic, int producerCount, int records, int bytes, int ms) throws Exception {
    var batch = new ArrayList<ProducerRecord<byte[], byte[]>>();
    for (int at = 0; at < records; at++) batch.add(record(topic, at, bytes));
    // A batch waits to be flushed, so that both systems get batches of one size.
    Map<String, Object> batching =
        records == 1 ? Map.of("linger.ms", 0) : Map.of("linger.ms", 60_000, "batch.size", batchBytesMax);
    var producers = new ArrayList<KafkaProducer<byte[], byte[]>>();
    for (int n = 0; n < producerCount; n++) producers.add(producer(batching));
    for (var producer : producers) send(producer, batch);

    var acknowledged = new AtomicLong();
    var end = new AtomicLong();
    var start = send(producers.get(0), batch);
    var began = System.nanoTime();
    var loops = producers.stream().map(producer -> (Callable<Void>) () -> {
      while (msSince(began) < ms) {
        end.accumulateAndGet(send(producer, batch), Math::max);
        acknowledged.addAndGet(records);
      }
      return null;
    });
    for (var loop : threads.invokeAll(loops.toList())) loop.get();
    var answer = counted(acknowledged.get(), began);

    check(end.get() - start == acknowledged.get(), "the log did not grow by what was acknowledged");
    for (var producer : producers) {
      var average = producer.metrics().values().stream()
          .filter(metric -> metric.metricName().name().equals("records-per-request-avg"))
          .findAny().orElseThrow().metricValue();
      // Now and then the sender thread takes a batch that is still being filled.
      check((double) average >= 0.9 * records, "a request held " + average + " records, not " + records);
      producer.close();
    }
    return answer;
  }

  /** Gives the offset after the batch. */
  static long send(KafkaProducer<byte[], byte[]> producer, List<ProducerRecord<byte[], byte[]>> batch)
      throws Exception {
    Future<RecordMetadata> last = null;
    for (var record : batch) last = producer.send(record);
    if (batch.size() > 1) producer.flush();
    return last.get().offset() + 1;
  }

  static String read(String topic) {
    var partition = new TopicPartition(topic, 0);
    try (var consumer = consumer(partition)) {
      long end = consumer.endOffsets(List.of(partition)).get(partition);
      consumer.seek(partition, 0);
      var began = System.nanoTime();
      long records = 0;
      while (records < end) records += poll(consumer);
      return counted(records, began);
    }
  }

  static List<Double> deliver(String topic, int ms) throws Exception {
    var partition = new TopicPartition(topic, 0);
    var record = record(topic, 0, recordBytes);
    try (var producer = producer(Map.of("linger.ms", 0));
        var consumer = consumer(partition)) {
      consumer.seek(partition, producer.send(record).get().offset());
      // Each poll sends the next fetch before it returns, so one is waiting when a record is sent.
      poll(consumer);
      var latencies = new ArrayList<Double>();
      for (var began = System.nanoTime(); msSince(began) < ms; ) {
        Thread.sleep(pauseMs);
        var sent = System.nanoTime();
        var acknowledged = producer.send(record);
        check(poll(consumer) == 1, "one record was sent, and several arrived");
        latencies.add(msSince(sent));
        acknowledged.get();
      }
      return latencies;
    }
  }

  /** A producer on its defaults that sends one record at a time, and remembers its longest wait. */
  static class Steady {
    final Semaphore acks = new Semaphore(0);
    final Future<Double> longestMs;
    volatile boolean isOver;

    Steady(String topic) throws Exception {
      longestMs = threads.submit(() -> {
        try (var producer = producer(Map.of())) {
          var batch = List.of(record(topic, 0, recordBytes));
          double longest = 0;
          for (long end = send(producer, batch); !isOver; acks.release()) {
            Thread.sleep(pauseMs);
            var sent = System.nanoTime();
            check(send(producer, batch) == ++end, "a record was lost or doubled");
            longest = Math.max(longest, msSince(sent));
          }
          return longest;
        }
      });
      awaitAcks();
    }

    double end() throws Exception {
      awaitAcks();
      isOver = true;
      return longestMs.get();
    }

    void awaitAcks() throws Exception {
      acks.drainPermits();
      while (!acks.tryAcquire(steadyAcks, 1, TimeUnit.SECONDS)) if (longestMs.isDone()) longestMs.get();
    }
  }

  static int poll(KafkaConsumer<byte[], byte[]> consumer) {
    int count = consumer.poll(waitMax).count();
    check(count > 0, "no record arrived");
    return count;
  }

  static ProducerRecord<byte[], byte[]> record(String topic, int at, int bytes) {
    return new ProducerRecord<>(topic, 0, null, Arrays.copyOfRange(values, at * bytes, (at + 1) * bytes));
  }

  /** `acks=all` and idempotence are the defaults. */
  static KafkaProducer<byte[], byte[]> producer(Map<String, Object> more) {
    return new KafkaProducer<>(settings(more), new ByteArraySerializer(), new ByteArraySerializer());
  }

  static KafkaConsumer<byte[], byte[]> consumer(TopicPartition partition) {
    var settings = settings(Map.of("max.partition.fetch.bytes", fetchBytesMax, "max.poll.records", 10_000));
    var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.assign(List.of(partition));
    return consumer;
  }

  static Map<String, Object> settings(Map<String, Object> more) {
    var settings = new HashMap<>(more);
    settings.putAll(Map.of("bootstrap.servers", servers, "metric.reporters", "", "enable.metrics.push", false));
    return settings;
  }

  static String counted(long records, long began) {
    return "{\"records\": " + records + ", \"ms\": " + msSince(began) + "}";
  }

  static double msSince(long nanos) {
    return (System.nanoTime() - nanos) / 1e6;
  }

  static void check(boolean holds, String otherwise) {
    if (!holds) throw new IllegalStateException(otherwise);
  }
}
