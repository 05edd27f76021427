// The scenario of tests/e2e/mongodb/test_drivers.py, in mongosh.
const { customers, orders } = db.getSiblingDB("store");

const range = (length) => Array.from({ length }, (_, n) => n);
const customer = (n) => ({ _id: n, email: `c${n}@example.com`, passwordHash: `h${n}`, credit: 100 });
const order = (n) => ({ _id: n, customer: n % 5, total: n, status: "new" });

function outcome(query) {
  try {
    query();
    return "answered";
  } catch ({ code, message }) {
    return { code, message };
  }
}

const results = {};
customers.createIndex({ email: 1 });
orders.createIndex({ customer: 1 });
customers.insertMany(range(5).map(customer));
results.inserted = Object.keys(orders.insertMany(range(250).map(order)).insertedIds).length;
results.login = customers.findOne({ email: "c1@example.com", passwordHash: "h1" })._id;
const paged = orders.find({ customer: 2 }).sort({ total: -1 }).batchSize(7).toArray();
results.paged = paged.map((row) => row.total);
results.counted = orders.countDocuments({ customer: 2 });
results.updated = orders.updateMany({ customer: 3 }, { $set: { status: "paid" } }).modifiedCount;
results.statuses = orders.distinct("status", { customer: 3 });
const groups = orders.aggregate([
  { $match: { customer: 4 } },
  { $group: { _id: "$status", spent: { $sum: "$total" } } },
]);
results.spent = groups.toArray().map((group) => group.spent);

const changes = orders.watch();
changes.disableBlockWarnings();
const session = db.getMongo().startSession();
const store = session.getDatabase("store");
session.startTransaction();
store.orders.insertOne(order(250));
const after = { returnDocument: "after" };
results.credit = store.customers.findOneAndUpdate({ _id: 0 }, { $inc: { credit: -30 } }, after).credit;
session.commitTransaction();
results.changed = changes.next().documentKey._id;
changes.close();
results.deleted = orders.deleteMany({ customer: 1 }).deletedCount;

const injected = { email: "c1@example.com", passwordHash: { $ne: null } };
results.injection = outcome(() => customers.findOne(injected));
results.scan = outcome(() => orders.findOne({ total: 7 }));
results.afterwards = orders.countDocuments({ customer: 0 });

print(JSON.stringify(results));
