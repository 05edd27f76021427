// The DynamoDB scenario on ElectroDB, which writes the keys and the expressions itself.

import { Entity, Service } from "electrodb";

import { client, errorOf, lines, numbers } from "./table.js";

const orders = new Entity(
  {
    model: { service: "shop", entity: "order", version: "1" },
    attributes: {
      customer: { type: "string" },
      id: { type: "string" },
      total: { type: "number" },
      visits: { type: "number" },
      lines: { type: "any" },
    },
    indexes: {
      ofCustomer: {
        pk: { field: "PK", composite: ["customer"] },
        sk: { field: "SK", composite: ["id"] },
      },
    },
  },
  { client, table: "shop" },
);
const order = (number) => ({ customer: "1", id: `${100 + number}` });

await orders.put(numbers.map((n) => ({ ...order(n), total: n / 4, lines }))).go();

const pages = [];
let cursor = null;
do {
  const page = await orders.query
    .ofCustomer({ customer: "1" })
    .where(({ total }, { between }) => between(total, 0, 100))
    .go({ cursor, limit: 10 });
  pages.push(page.data);
  cursor = page.cursor;
} while (cursor);

const honest = {
  pages,
  updated: await orders.patch(order(1)).add({ visits: 1 }).remove(["lines"]).go({ response: "all_new" }),
  upserted: await orders.upsert({ ...order(30), total: 1 }).go({ response: "all_new" }),
  conflict: (await errorOf(orders.create(order(1)).go())).name,
  transaction: await new Service({ orders }).transaction
    .write(({ orders }) => [
      orders.update(order(2)).set({ total: 9 }).commit(),
      orders.remove(order(3)).commit(),
    ])
    .go(),
  batch: await orders.get([order(2), order(3)]).go(),
};
const scan = await errorOf(orders.scan.go());
console.log(JSON.stringify({ honest, scan: scan && scan.message }));
