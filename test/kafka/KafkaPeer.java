import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.Record;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.SimpleRecord;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogSegment;

/**
 * Kafka's own code as the other side of a comparison. A record is a line of words: offset, timestamp, key, value, and
 * each header's key and value. Bytes are in base64, and null is a dash.
 *
 * <p>{@code build OUT RECORDS} writes one batch in each codec, as an idempotent producer does.
 *
 * <p>{@code read OUT LOG...} prints the records of each log and an empty line, and has Kafka index the nth in OUT/n.
 */
public class KafkaPeer {
  public static void main(String[] args) throws IOException {
    Path out = Path.of(args[1]);
    if (args[0].equals("build")) {
      build(Path.of(args[2]), out);
      return;
    }
    try (PrintStream lines = new PrintStream(new BufferedOutputStream(System.out))) {
      for (int n = 2; n < args.length; n++) read(Path.of(args[n]), out.resolve(String.valueOf(n - 2)), lines);
    }
  }

  static void build(Path lines, Path out) throws IOException {
    SimpleRecord[] records = Files.readAllLines(lines).stream().map(KafkaPeer::parse).toArray(SimpleRecord[]::new);
    for (CompressionType codec : CompressionType.values()) {
      MemoryRecords batch = MemoryRecords.withIdempotentRecords(Compression.of(codec).build(), 42, (short) 1, 0, records);
      Files.write(out.resolve(codec.id + ".batch"), Utils.toArray(batch.buffer()));
    }
  }

  static void read(Path log, Path folder, PrintStream lines) throws IOException {
    long baseOffset = Long.parseLong(log.getFileName().toString().replace(".log", ""));
    LogConfig config = new LogConfig(new Properties());
    Files.createDirectories(folder);
    try (LogSegment segment = LogSegment.open(folder.toFile(), baseOffset, config, Time.SYSTEM, 0, false)) {
      ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(log));
      int position = 0;
      for (RecordBatch batch : MemoryRecords.readableRecords(bytes).batches()) {
        batch.ensureValid();
        for (Record record : batch) lines.println(format(record));
        segment.append(batch.lastOffset(), MemoryRecords.readableRecords(bytes.slice(position, batch.sizeInBytes())));
        position += batch.sizeInBytes();
      }
      if (position != bytes.limit()) throw new IOException(log + " ends in part of a batch");
      segment.onBecomeInactiveSegment();
    }
    lines.println();
  }

  static SimpleRecord parse(String line) {
    String[] words = line.split(" ", -1);
    List<Header> headers = new ArrayList<>();
    for (int n = 4; n < words.length; n += 2) {
      headers.add(new RecordHeader(new String(bytes(words[n]), StandardCharsets.UTF_8), bytes(words[n + 1])));
    }
    return new SimpleRecord(Long.parseLong(words[1]), bytes(words[2]), bytes(words[3]), headers.toArray(Header[]::new));
  }

  static String format(Record record) {
    StringBuilder line = new StringBuilder(record.offset() + " " + record.timestamp());
    line.append(word(Utils.toNullableArray(record.key()))).append(word(Utils.toNullableArray(record.value())));
    for (Header header : record.headers()) {
      line.append(word(header.key().getBytes(StandardCharsets.UTF_8))).append(word(header.value()));
    }
    return line.toString();
  }

  static byte[] bytes(String word) {
    return word.equals("-") ? null : Base64.getDecoder().decode(word);
  }

  static String word(byte[] bytes) {
    return bytes == null ? " -" : " " + Base64.getEncoder().encodeToString(bytes);
  }
}
