import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.file.*;
import java.util.*;

/** An engine with a model. `main` speaks the protocol that engines.py describes. */
public interface Judge {
  ObjectMapper JSON = new ObjectMapper();

  /** The results of the named decisions, in that order. */
  List<Object> judge(byte[] value) throws IOException;

  static Judge of(String engine, String model, String decisions) throws Exception {
    var constructor = Class.forName(engine).getConstructor(String.class, List.class);
    return (Judge) constructor.newInstance(model, JSON.readValue(decisions, List.class));
  }

  static void main(String[] arguments) throws Exception {
    var judge = of(arguments[0], arguments[1], arguments[2]);
    var lines = Files.readAllLines(Path.of(arguments[3]));
    var values = lines.stream().map(String::getBytes).toList();
    var orders = new BufferedReader(new InputStreamReader(System.in));
    for (var value : values.subList(0, Integer.parseInt(orders.readLine()))) {
      System.out.println(JSON.writeValueAsString(judge.judge(value)));
    }
    int next = 0;
    for (String seconds; (seconds = orders.readLine()) != null; ) {
      long start = System.nanoTime(), count = 0;
      for (; System.nanoTime() - start < Double.parseDouble(seconds) * 1e9; count++) {
        judge.judge(values.get(next++ % values.size()));
      }
      System.out.println((System.nanoTime() - start) / 1e3 / count);
    }
  }
}
