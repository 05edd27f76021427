// The DynamoDB scenario on the document client of the AWS SDK for JavaScript.

import * as commands from "@aws-sdk/lib-dynamodb";

import { client, errorOf, lines, numbers } from "./table.js";

const TableName = "shop";
const order = (number) => ({ PK: "CUS#1", SK: `ORD#${100 + number}` });
const add = { UpdateExpression: "ADD visits :one", ExpressionAttributeValues: { ":one": 1 } };

async function send(name, input) {
  const { $metadata, ...reply } = await client.send(new commands[`${name}Command`](input));
  return reply;
}

const puts = numbers.map((n) => ({ PutRequest: { Item: { ...order(n), total: n / 4, lines } } }));
await send("BatchWrite", { RequestItems: { shop: puts } });

const query = {
  TableName,
  KeyConditionExpression: "PK = :customer AND begins_with(SK, :order)",
  ExpressionAttributeValues: { ":customer": "CUS#1", ":order": "ORD#" },
};
const pages = [];
for await (const page of commands.paginateQuery({ client, pageSize: 10 }, query)) {
  pages.push(page.Items);
}

const overwrite = { TableName, Item: order(1), ConditionExpression: "attribute_not_exists(PK)" };
const honest = {
  pages,
  updated: await send("Update", { TableName, Key: order(1), ...add, ReturnValues: "ALL_NEW" }),
  conflict: (await errorOf(send("Put", overwrite))).name,
  transaction: await send("TransactWrite", {
    TransactItems: [
      { Update: { TableName, Key: order(2), ...add } },
      { Delete: { TableName, Key: order(3) } },
    ],
  }),
  batch: await send("BatchGet", { RequestItems: { shop: { Keys: [order(2), order(3)] } } }),
  capacity: await send("Get", { TableName, Key: order(2), ReturnConsumedCapacity: "TOTAL" }),
  selected: await send("ExecuteStatement", {
    Statement: 'SELECT * FROM "shop" WHERE PK = ? AND SK = ?',
    Parameters: Object.values(order(4)),
  }),
};
const scan = await errorOf(send("Scan", { TableName }));
console.log(JSON.stringify({ honest, scan: scan && scan.message }));
