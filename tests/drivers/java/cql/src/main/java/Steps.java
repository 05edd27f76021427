import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.DriverException;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.cql.BatchStatement;
import com.datastax.oss.driver.api.core.cql.BatchType;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.cql.Statement;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.Scanner;
import java.util.stream.Collectors;

/** Runs the steps of tests/e2e/cql/drivers.py with the Java driver, on protocol 5 and lz4. */
public class Steps {
  private static final String CONFIG =
      """
      datastax-java-driver {
        basic.request { timeout = 60s, page-size = 2 }
        advanced.connection { connect-timeout = 60s, init-query-timeout = 60s }
        advanced.protocol.compression = lz4
        advanced.reconnection-policy { class = ConstantReconnectionPolicy, base-delay = 200ms }
        advanced.netty.io-group.shutdown.quiet-period = 0
        advanced.netty.admin-group.shutdown.quiet-period = 0
      }
      """;

  public static void main(String[] arguments) {
    try (CqlSession session =
        CqlSession.builder()
            .withConfigLoader(DriverConfigLoader.fromString(CONFIG))
            .addContactPoint(new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1])))
            .withAuthCredentials(arguments[2], arguments[3])
            .withLocalDatacenter("datacenter1")
            .withKeyspace("blog")
            .build()) {
      Scanner steps = new Scanner(System.in);
      while (steps.hasNextLine()) {
        String[] step = steps.nextLine().split("\t");
        try {
          System.out.println(run(session, step));
        } catch (DriverException error) {
          System.out.println("error " + error.getMessage().replace('\n', ' '));
        }
      }
    }
  }

  private static String run(CqlSession session, String[] step) {
    Object[] values = Arrays.stream(step).skip(2).toArray();
    return switch (step[0]) {
      case "hosts" ->
          session.getMetadata().getNodes().values().stream()
              .map(node -> (InetSocketAddress) node.getEndPoint().resolve())
              .map(address -> address.getAddress().getHostAddress())
              .collect(Collectors.joining(" "));
      case "key" -> {
        var table = session.getMetadata().getKeyspace("blog").flatMap(it -> it.getTable(step[1]));
        yield table.orElseThrow().getPartitionKey().get(0).getName().asInternal();
      }
      case "plain" -> rows(session, SimpleStatement.newInstance(step[1]));
      case "prepared" -> rows(session, session.prepare(step[1]).bind(values));
      default -> {
        var batch = BatchStatement.builder(BatchType.LOGGED);
        for (Object value : values) {
          batch.addStatement(session.prepare(step[1]).bind(value));
        }
        yield rows(session, batch.build());
      }
    };
  }

  private static String rows(CqlSession session, Statement<?> statement) {
    return "rows " + session.execute(statement).all().size();
  }
}
