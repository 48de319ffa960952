import java.io.IOException;
import java.util.*;
import org.kie.dmn.api.core.*;
import org.kie.dmn.core.internal.utils.DMNRuntimeBuilder;
import org.kie.internal.io.ResourceFactory;

/** One runtime for all records, as its manual advises, and without type checks. */
public class Drools implements Judge {
  private final DMNRuntime runtime;
  private final DMNModel model;
  private final List<String> decisions;

  public Drools(String file, List<String> decisions) {
    this.decisions = decisions;
    runtime =
        DMNRuntimeBuilder.fromDefaults()
            .buildConfiguration()
            .fromResources(List.of(ResourceFactory.newFileResource(file)))
            .getOrElseThrow(RuntimeException::new);
    model = runtime.getModels().get(0);
  }

  public List<Object> judge(byte[] value) throws IOException {
    Map<?, ?> record = JSON.readValue(value, Map.class);
    var context = runtime.newContext();
    model.getInputs().forEach(input -> context.set(input.getName(), record.get(input.getName())));
    var results = runtime.evaluateAll(model, context).getContext();
    return decisions.stream().map(results::get).toList();
  }
}
