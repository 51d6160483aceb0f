import java.io.*;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Exit;

/**
 * Runs Kafka's own tools in one JVM, which then stays compiled. Reads a command a line, and answers each with a line
 * that holds what was printed. A failure ends it.
 */
public class ToolRunner {
  static final ExecutorService threads = Executors.newCachedThreadPool();
  static final Map<String, Admin> admins = new HashMap<>();

  public static void main(String[] args) {
    var answers = System.out;
    try {
      Exit.setExitProcedure((code, message) -> {
        if (code != 0) throw new IllegalStateException("a tool exited with " + code);
      });
      var input = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = input.readLine()) != null; ) {
        var printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true));
        obey(line.split("\t"));
        answers.println(printed.toString().replace('\n', '\t'));
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  static void obey(String[] words) throws Exception {
    switch (words[0]) {
      case "run" -> run(Integer.parseInt(words[1]), words[2], Arrays.copyOfRange(words, 3, words.length));
      case "create" -> create(admin(words[1]), words[2], Integer.parseInt(words[3]), words[4].equals("true"));
      case "delete" -> admin(words[1]).deleteTopics(List.of(words[2])).all().get();
      case "offsets" -> System.out.print(offsets(admin(words[1]), words[2], Integer.parseInt(words[3])));
      case "leave" -> admins.remove(words[1]).close();
      default -> throw new IllegalArgumentException(words[0]);
    }
  }

  /** Several copies of one tool at once. */
  static void run(int copies, String tool, String[] args) throws Exception {
    var main = Class.forName("org.apache.kafka.tools." + tool).getMethod("main", String[].class);
    Callable<Object> copy = () -> main.invoke(null, (Object) args);
    for (var result : threads.invokeAll(Collections.nCopies(copies, copy))) result.get();
  }

  static Admin admin(String servers) {
    Map<String, Object> settings = Map.of("bootstrap.servers", servers, "default.api.timeout.ms", 300_000);
    return admins.computeIfAbsent(servers, unused -> Admin.create(settings));
  }

  static void create(Admin admin, String topic, int partitions, boolean flushes) throws Exception {
    var config = new HashMap<>(Map.of("min.insync.replicas", "2"));
    if (flushes) config.put("flush.messages", "1");
    admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 3).configs(config))).all().get();
  }

  /** The sum of the topic's end offsets. A new topic's leaders may not be ready at first. */
  static long offsets(Admin admin, String topic, int partitions) throws Exception {
    var asked = new HashMap<TopicPartition, OffsetSpec>();
    for (int partition = 0; partition < partitions; partition++) asked.put(new TopicPartition(topic, partition), OffsetSpec.latest());
    for (int tries = 1; ; tries++) {
      try {
        return admin.listOffsets(asked).all().get().values().stream().mapToLong(found -> found.offset()).sum();
      } catch (ExecutionException notReady) {
        if (tries == 100) throw notReady;
        Thread.sleep(100);
      }
    }
  }
}
