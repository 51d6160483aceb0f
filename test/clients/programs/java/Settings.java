import java.util.Properties;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

class Settings {
  /** For a client whose keys and values are text. The rest are names and values in turn. */
  static Properties of(String bootstrap, String... rest) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", bootstrap);
    for (String part : new String[] {"key", "value"}) {
      settings.put(part + ".serializer", StringSerializer.class);
      settings.put(part + ".deserializer", StringDeserializer.class);
    }
    for (int n = 0; n < rest.length; n += 2) settings.put(rest[n], rest[n + 1]);
    return settings;
  }
}
