import com.fasterxml.jackson.databind.JsonNode;
import java.io.*;
import java.time.Instant;
import java.util.*;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.api.*;
import org.apache.kafka.streams.processor.api.Record;

/** Kafka Streams, exactly once. Takes BOOTSTRAP TOPIC PREFIX ANSWERS ENGINE MODEL DECISIONS. */
public class Streams {
  // Like the gate, it does not format the time for each event.
  static final String NOW = Instant.now().toString();

  /** Of the record in hand. There is one thread. */
  static int partition;

  public static void main(String[] arguments) throws Exception {
    String topic = arguments[1], prefix = arguments[2];
    var judge = Judge.of(arguments[4], arguments[5], arguments[6]);
    var answers = new HashMap<String, JsonNode>();
    for (var each : Judge.JSON.readTree(new File(arguments[3]))) {
      answers.put(each.get("results").toString(), each);
    }
    var topology = new Topology().addSource("in", topic);
    topology.addProcessor("judge", () -> new Router(judge, answers), "in");
    StreamPartitioner<byte[], byte[]> same = (t, key, value, n) -> Optional.of(Set.of(partition));
    for (var role : List.of("use", "cleanse", "discard", "events")) {
      topology.addSink(role, prefix + "." + role, same, "judge");
    }
    var settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", "gate." + prefix);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("commit.interval.ms", 1000);
    settings.put("default.key.serde", Serdes.ByteArraySerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("producer.compression.type", "lz4");
    settings.put("producer.batch.size", 256 * 1024);
    settings.put("state.dir", new File(arguments[3]).getParent());
    new KafkaStreams(topology, settings).start();
  }

  static class Router extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
    private final Judge judge;
    private final Map<String, JsonNode> answers;
    private final Map<List<Object>, JsonNode> known = new HashMap<>();

    Router(Judge judge, Map<String, JsonNode> answers) {
      this.judge = judge;
      this.answers = answers;
    }

    public void process(Record<byte[], byte[]> record) {
      JsonNode answer;
      try {
        var results = judge.judge(record.value());
        if ((answer = known.get(results)) == null) {
          var text = Judge.JSON.writeValueAsString(results).replaceAll("\\.0(?=[,\\]])", "");
          known.put(results, answer = answers.get(text));
        }
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
      var place = context().recordMetadata().orElseThrow();
      partition = place.partition();
      for (var start : answer.get("events")) {
        var end = ",\"topic\":\"" + place.topic() + "\",\"partition\":" + place.partition()
            + ",\"time\":\"" + NOW + "\",\"offset\":" + place.offset()
            + ",\"timestamp\":" + record.timestamp() + "}";
        var event = (start.asText() + end).getBytes();
        context().forward(new Record<>(record.key(), event, record.timestamp()), "events");
      }
      var source = "{\"topic\":\"" + place.topic() + "\",\"partition\":" + place.partition()
          + ",\"offset\":" + place.offset() + "}";
      record.headers().add("dq.quality", answer.get("header").asText().getBytes());
      record.headers().add("dq.source", source.getBytes());
      context().forward(record, answer.get("route").asText());
    }
  }
}
