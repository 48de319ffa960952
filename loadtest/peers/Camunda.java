import java.io.*;
import java.util.*;
import org.camunda.bpm.dmn.engine.*;

/** Parsed once. The top decision is evaluated, and a listener collects those that it requires. */
public class Camunda implements Judge {
  private final DmnEngine engine;
  private final DmnDecision top;
  private final List<String> decisions;
  private final Map<String, Object> results = new HashMap<>();

  public Camunda(String file, List<String> decisions) throws IOException {
    this.decisions = decisions;
    var configuration = DmnEngineConfiguration.createDefaultDmnEngineConfiguration();
    configuration.getCustomPostDecisionTableEvaluationListeners().add(table -> {
      var rows = table.getMatchingRules();
      var cells = rows.isEmpty() ? null : rows.get(0).getOutputEntries().values().iterator();
      var result = cells != null && cells.hasNext() ? cells.next().getValue().getValue() : null;
      results.put(table.getDecision().getName(), result);
    });
    engine = configuration.buildEngine();
    var last = decisions.get(decisions.size() - 1);
    try (var stream = new FileInputStream(file)) {
      var all = engine.parseDecisions(stream).stream();
      top = all.filter(each -> each.getName().equals(last)).findFirst().orElseThrow();
    }
  }

  @SuppressWarnings("unchecked")
  public List<Object> judge(byte[] value) throws IOException {
    results.clear();
    engine.evaluateDecision(top, (Map<String, Object>) JSON.readValue(value, Map.class));
    return decisions.stream().map(results::get).toList();
  }
}
