import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.Readable;

/**
 * Kafka's own message classes as the other side of a comparison.
 *
 * <p>{@code errors} prints each error's name and code.
 *
 * <p>{@code messages FILE} takes lines of a message's name, a version, bytes in hex, and JSON. For each it prints the
 * bytes that Kafka writes for the JSON and for a message with no field set, and then what it reads from the bytes, as
 * bytes and as JSON.
 */
public class WirePeer {
  public static void main(String[] args) throws Exception {
    if (args[0].equals("errors")) {
      for (Errors error : Errors.values()) System.out.println(error.name() + " " + error.code());
      return;
    }
    ObjectMapper mapper = new ObjectMapper();
    for (String line : Files.readAllLines(Path.of(args[1]))) {
      String[] words = line.split("\t");
      String name = "org.apache.kafka.common.message." + words[0];
      short version = Short.parseShort(words[1]);
      Class<?> data = Class.forName(words[0].startsWith("ConsumerProtocol") ? name : name + "Data");
      Class<?> converter = Class.forName(data.getName() + "JsonConverter");

      ByteBuffer bytes = ByteBuffer.wrap(HexFormat.of().parseHex(words[2]));
      Object read = data.getConstructor(Readable.class, short.class).newInstance(new ByteBufferAccessor(bytes), version);
      if (bytes.hasRemaining()) throw new IllegalStateException("Bytes are left over in " + line);
      Object json = converter.getMethod("write", data, short.class).invoke(null, read, version);
      Object built =
          converter.getMethod("read", JsonNode.class, short.class).invoke(null, mapper.readTree(words[3]), version);
      Object empty = data.getConstructor().newInstance();
      System.out.println(String.join("\t", hex(built, version), hex(empty, version), hex(read, version), "" + json));
    }
  }

  static String hex(Object message, short version) {
    ByteBuffer bytes = MessageUtil.toByteBufferAccessor((Message) message, version).buffer();
    return HexFormat.of().formatHex(MessageUtil.byteBufferToArray(bytes));
  }
}
