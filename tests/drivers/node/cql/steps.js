// Runs the steps of tests/e2e/cql/drivers.py with the Node.js driver.
import { createInterface } from "node:readline";
import cassandra from "cassandra-driver";

const [host, port, username, password] = process.argv.slice(2);
const client = new cassandra.Client({
  contactPoints: [host],
  protocolOptions: { port: Number(port) },
  credentials: { username, password },
  localDataCenter: "datacenter1",
  keyspace: "blog",
  queryOptions: { fetchSize: 2 },
  socketOptions: { connectTimeout: 60_000, readTimeout: 60_000 },
  policies: { reconnection: new cassandra.policies.reconnection.ConstantReconnectionPolicy(200) },
});

async function run(kind, text, ...values) {
  if (kind === "hosts") {
    return client.hosts.keys().map((address) => address.split(":")[0]).join(" ");
  }
  if (kind === "key") {
    return (await client.metadata.getTable("blog", text)).partitionKeys[0].name;
  }
  if (kind === "batch") {
    const members = values.map((value) => ({ query: text, params: [value] }));
    await client.batch(members, { prepare: true });
    return "rows 0";
  }
  const rows = [];
  for await (const row of await client.execute(text, values, { prepare: kind === "prepared" })) {
    rows.push(row);
  }
  return `rows ${rows.length}`;
}

await client.connect();
for await (const step of createInterface({ input: process.stdin })) {
  console.log(await run(...step.split("\t")).catch((error) => `error ${error.message}`));
}
await client.shutdown();
