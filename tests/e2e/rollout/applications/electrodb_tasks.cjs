// A task tracker in one table, on ElectroDB: node electrodb_tasks.cjs ENDPOINT SEED
const assert = require("node:assert/strict");
const { DynamoDBClient } = require("@aws-sdk/client-dynamodb");
const { Entity, Service } = require("electrodb");

const [endpoint, seed] = process.argv.slice(2);
const options = { client: new DynamoDBClient({ endpoint, maxAttempts: 1 }), table: "tasks" };
const text = { type: "string" };
const key = (field, ...composite) => ({ field, composite });

const entity = (name, attributes, indexes) =>
  new Entity({ model: { entity: name, service: "tracker", version: "1" }, attributes, indexes });

const service = new Service(
  {
    member: entity(
      "member",
      { team: text, login: text, name: text, skills: { type: "set", items: "string" } },
      { byTeam: { collection: "board", pk: key("pk", "team"), sk: key("sk", "login") } },
    ),
    task: entity(
      "task",
      {
        team: text,
        id: text,
        assignee: text,
        due: text,
        status: text,
        points: { type: "number" },
        notes: { type: "list", items: text },
      },
      {
        byTeam: { collection: "board", pk: key("pk", "team"), sk: key("sk", "id") },
        byAssignee: { index: "gsi1", pk: key("gsi1pk", "assignee"), sk: key("gsi1sk", "due") },
      },
    ),
  },
  options,
);
const { member, task } = service.entities;

async function main() {
  const [team, login] = [`team${seed}`, `ann${seed}`];
  await member.create({ team, login, name: "Ann" }).go();
  await assert.rejects(member.create({ team, login, name: "Ann" }).go(), /conditional/i);
  await member.patch({ team, login }).add({ skills: ["rust"] }).go();
  await member.upsert({ team, login: `bob${seed}`, name: "Bob" }).go();

  const tasks = Array.from({ length: 10 * seed }, (_, n) => ({
    team,
    id: `t${n}`,
    assignee: login,
    due: `2030-01-${10 + n}`,
    status: "open",
    points: n,
    notes: [],
  }));
  await task.put(tasks).go();
  assert.equal((await task.get(tasks.slice(0, 3)).go()).data.length, 3);
  assert.equal((await member.get({ team, login }).go({ consistent: true })).data.name, "Ann");

  const [first, second, third] = tasks.map(({ id }) => ({ team, id }));
  await task.update(first).append({ notes: ["soon"] }).add({ points: 1 }).go();
  await task
    .patch(second)
    .set({ status: "done" })
    .remove(["notes"])
    .where(({ status }, { eq }) => eq(status, "open"))
    .go();
  const moved = await service.transaction
    .write(({ member, task }) => [
      member.check({ team, login }).where(({ name }, { exists }) => exists(name)).commit(),
      task.patch(third).set({ status: "doing" }).commit(),
    ])
    .go();
  assert.equal(moved.canceled, false);

  const mine = () => task.query.byAssignee({ assignee: login });
  assert.equal((await mine().go({ pages: "all", count: 4 })).data.length, 4);
  assert.equal((await mine().go({ pages: "all", order: "desc" })).data.length, tasks.length);
  await mine().between({ due: "2030-01-11" }, { due: "2030-01-14" }).go();
  await mine().gte({ due: "2030-01-15" }).go();
  await mine()
    .where(({ status, points }, { ne, gt }) => `${ne(status, "done")} AND ${gt(points, 2)}`)
    .go();
  assert.equal((await service.collections.board({ team }).go()).data.member.length, 2);
  await member.scan.go();

  await task.remove(first).go();
  await task.delete([second, third]).go();
}

main();
