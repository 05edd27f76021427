import static com.mongodb.client.model.Accumulators.sum;
import static com.mongodb.client.model.Aggregates.group;
import static com.mongodb.client.model.Aggregates.match;
import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.ne;
import static com.mongodb.client.model.Indexes.ascending;
import static com.mongodb.client.model.Sorts.descending;
import static com.mongodb.client.model.Updates.inc;
import static com.mongodb.client.model.Updates.set;

import com.mongodb.MongoCommandException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoIterable;
import com.mongodb.client.model.FindOneAndUpdateOptions;
import com.mongodb.client.model.ReturnDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.Document;

/** The scenario of tests/e2e/mongodb/test_drivers.py, on the official Java driver. */
public final class Scenario {
  public static void main(String[] arguments) {
    try (var client = MongoClients.create(arguments[0])) {
      System.out.println(run(client).toJson());
    }
  }

  private static Document run(MongoClient client) {
    var customers = client.getDatabase("store").getCollection("customers");
    var orders = client.getDatabase("store").getCollection("orders");
    var results = new Document();

    customers.createIndex(ascending("email"));
    orders.createIndex(ascending("customer"));
    customers.insertMany(IntStream.range(0, 5).mapToObj(Scenario::customer).toList());
    var inserted = orders.insertMany(IntStream.range(0, 250).mapToObj(Scenario::order).toList());
    results.put("inserted", inserted.getInsertedIds().size());

    var email = eq("email", "c1@example.com");
    results.put("login", customers.find(and(email, eq("passwordHash", "h1"))).first().get("_id"));
    var paged = orders.find(eq("customer", 2)).sort(descending("total")).batchSize(7);
    results.put("paged", column(paged, "total"));
    results.put("counted", orders.countDocuments(eq("customer", 2)));
    var updated = orders.updateMany(eq("customer", 3), set("status", "paid"));
    results.put("updated", updated.getModifiedCount());
    var statuses = orders.distinct("status", eq("customer", 3), String.class);
    results.put("statuses", statuses.into(new ArrayList<>()));
    var pipeline = List.of(match(eq("customer", 4)), group("$status", sum("spent", "$total")));
    results.put("spent", column(orders.aggregate(pipeline), "spent"));

    try (var changes = orders.watch().cursor();
        var session = client.startSession()) {
      session.startTransaction();
      orders.insertOne(session, order(250));
      var after = new FindOneAndUpdateOptions().returnDocument(ReturnDocument.AFTER);
      var charged = customers.findOneAndUpdate(session, eq(0), inc("credit", -30), after);
      session.commitTransaction();
      results.put("credit", charged.get("credit"));
      results.put("changed", changes.next().getDocumentKey().get("_id"));
    }
    results.put("deleted", orders.deleteMany(eq("customer", 1)).getDeletedCount());

    results.put("injection", outcome(customers.find(and(email, ne("passwordHash", null)))));
    results.put("scan", outcome(orders.find(eq("total", 7))));
    results.put("afterwards", orders.countDocuments(eq("customer", 0)));
    return results;
  }

  private static Document customer(int n) {
    return new Document("_id", n)
        .append("email", "c" + n + "@example.com")
        .append("passwordHash", "h" + n)
        .append("credit", 100);
  }

  private static Document order(int n) {
    return new Document("_id", n)
        .append("customer", n % 5)
        .append("total", n)
        .append("status", "new");
  }

  private static List<Object> column(MongoIterable<Document> rows, String field) {
    return rows.map(row -> row.get(field)).into(new ArrayList<>());
  }

  private static Object outcome(MongoIterable<Document> query) {
    try {
      query.first();
      return "answered";
    } catch (MongoCommandException error) {
      return new Document("code", error.getErrorCode()).append("message", error.getErrorMessage());
    }
  }
}
