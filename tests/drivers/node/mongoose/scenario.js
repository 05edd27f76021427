// The scenario of tests/e2e/mongodb/test_drivers.py, on mongoose.
import mongoose from "mongoose";

await mongoose.connect(process.argv[2], { dbName: "store" });

const Customer = mongoose.model("Customer", {
  _id: Number,
  email: { type: String, index: true },
  passwordHash: String,
  credit: Number,
});
const Order = mongoose.model("Order", {
  _id: Number,
  customer: { type: Number, index: true },
  total: Number,
  status: String,
});
await Promise.all([Customer.init(), Order.init()]);

const range = (length) => Array.from({ length }, (_, n) => n);
const customer = (n) => ({ _id: n, email: `c${n}@example.com`, passwordHash: `h${n}`, credit: 100 });
const order = (n) => ({ _id: n, customer: n % 5, total: n, status: "new" });
const outcome = (query) =>
  query.then(
    () => "answered",
    ({ code, message }) => ({ code, message }),
  );

const results = {};
await Customer.insertMany(range(5).map(customer));
results.inserted = (await Order.insertMany(range(250).map(order))).length;
results.login = (await Customer.findOne({ email: "c1@example.com", passwordHash: "h1" }))._id;
const paged = await Order.find({ customer: 2 }).sort({ total: -1 }).batchSize(7);
results.paged = paged.map((row) => row.total);
results.counted = await Order.countDocuments({ customer: 2 });
results.updated = (await Order.updateMany({ customer: 3 }, { status: "paid" })).modifiedCount;
results.statuses = await Order.distinct("status", { customer: 3 });
const groups = await Order.aggregate()
  .match({ customer: 4 })
  .group({ _id: "$status", spent: { $sum: "$total" } });
results.spent = groups.map((group) => group.spent);

// The driver's own stream, since only that can be made to open before the write.
const changes = Order.collection.watch();
await changes.tryNext();
await mongoose.connection.transaction(async (session) => {
  await new Order(order(250)).save({ session });
  const options = { returnDocument: "after", session };
  const charged = await Customer.findByIdAndUpdate(0, { $inc: { credit: -30 } }, options);
  results.credit = charged.credit;
});
results.changed = (await changes.next()).documentKey._id;
await changes.close();
results.deleted = (await Order.deleteMany({ customer: 1 })).deletedCount;

const injected = { email: "c1@example.com", passwordHash: { $ne: null } };
results.injection = await outcome(Customer.findOne(injected));
results.scan = await outcome(Order.findOne({ total: 7 }));
results.afterwards = await Order.countDocuments({ customer: 0 });

console.log(JSON.stringify(results));
await mongoose.disconnect();
