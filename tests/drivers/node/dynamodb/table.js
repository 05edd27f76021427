// What both scenarios start from. The endpoint comes from the environment.

import { CreateTableCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { DynamoDBDocumentClient } from "@aws-sdk/lib-dynamodb";

export const client = DynamoDBDocumentClient.from(new DynamoDBClient({}));

await client.send(
  new CreateTableCommand({
    TableName: "shop",
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: ["PK", "SK"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: [
      { AttributeName: "PK", KeyType: "HASH" },
      { AttributeName: "SK", KeyType: "RANGE" },
    ],
  }),
);

export const numbers = [...Array(25).keys()];
export const lines = [{ name: "Crème brûlée 🍮", gift: null }];

/** The SDK's own error, also where a library has wrapped it. */
export const errorOf = (promise) => promise.then(() => null, (error) => error.cause ?? error);
