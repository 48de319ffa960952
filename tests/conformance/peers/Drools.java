import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.time.LocalDate;
import java.util.*;
import org.kie.dmn.api.core.DMNRuntime;
import org.kie.dmn.core.compiler.RuntimeTypeCheckOption;
import org.kie.dmn.core.internal.utils.DMNRuntimeBuilder;
import org.kie.internal.io.ResourceFactory;

/** For each line {"file", "inputs"}, prints the result of each decision that did not fail. */
public class Drools {
  @SuppressWarnings("unchecked")
  public static void main(String[] arguments) throws IOException {
    var json = new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
    var runtimes = new HashMap<String, DMNRuntime>();
    var lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      var request = json.readValue(line, Map.class);
      var runtime = runtimes.computeIfAbsent((String) request.get("file"), Drools::load);
      var context = runtime.newContext();
      ((Map<String, Object>) withDates(request.get("inputs"))).forEach(context::set);
      var results = new HashMap<String, Object>();
      for (var each : runtime.evaluateAll(runtime.getModels().get(0), context).getDecisionResults()) {
        if (!each.hasErrors() && each.getEvaluationStatus().name().equals("SUCCEEDED")) {
          results.put(each.getDecisionName(), each.getResult());
        }
      }
      System.out.println(json.writeValueAsString(results));
    }
  }

  static DMNRuntime load(String file) {
    return DMNRuntimeBuilder.fromDefaults()
        .setOption(new RuntimeTypeCheckOption(true))
        .buildConfiguration()
        .fromResources(List.of(ResourceFactory.newFileResource(file)))
        .getOrElseThrow(RuntimeException::new);
  }

  static Object withDates(Object value) {
    if (value instanceof Map<?, ?> map) {
      var converted = new HashMap<Object, Object>();
      map.forEach((name, entry) -> converted.put(name, withDates(entry)));
      return converted;
    }
    boolean isDate = value instanceof String text && text.matches("\\d{4}-\\d\\d-\\d\\d");
    return isDate ? LocalDate.parse((String) value) : value;
  }
}
