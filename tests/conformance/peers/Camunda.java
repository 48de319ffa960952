import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.util.*;
import org.camunda.bpm.dmn.engine.*;

/** For each line {"file", "inputs"}, prints each decision's rows by its id, or null for an error. */
public class Camunda {
  @SuppressWarnings("unchecked")
  public static void main(String[] arguments) throws IOException {
    var json = new ObjectMapper();
    var engine = DmnEngineConfiguration.createDefaultDmnEngineConfiguration().buildEngine();
    var models = new HashMap<String, List<DmnDecision>>();
    var lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      var request = json.readValue(line, Map.class);
      var file = (String) request.get("file");
      if (!models.containsKey(file)) {
        try (var stream = new FileInputStream(file)) {
          models.put(file, engine.parseDecisions(stream));
        } catch (RuntimeException refused) {
          models.put(file, List.of());
        }
      }
      var results = new HashMap<String, Object>();
      for (var decision : models.get(file)) {
        try {
          var inputs = (Map<String, Object>) request.get("inputs");
          var rows = new ArrayList<Object>();
          for (var row : engine.evaluateDecision(decision, inputs).getResultList()) {
            var named = new HashMap<String, Object>();
            row.forEach((name, value) -> named.put(String.valueOf(name), value));
            rows.add(named);
          }
          results.put(decision.getKey(), rows);
        } catch (RuntimeException failed) {
          results.put(decision.getKey(), null);
        }
      }
      System.out.println(json.writeValueAsString(results));
    }
  }
}
