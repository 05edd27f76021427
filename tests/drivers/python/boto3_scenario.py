"""The DynamoDB scenario on boto3's resource layer. The endpoint comes from the environment."""

import json
from decimal import Decimal

import boto3
from boto3.dynamodb.conditions import Attr, Key
from botocore.exceptions import ClientError


def error_of(call, part):
    try:
        call()
    except ClientError as error:
        return error.response["Error"][part]
    return None


def order(number):
    return {"PK": "CUS#1", "SK": f"ORD#{number:02}"}


def pages(table):
    query = {"KeyConditionExpression": Key("PK").eq("CUS#1") & Key("SK").begins_with("ORD#")}
    while True:
        page = table.query(**query, Limit=10, FilterExpression=Attr("total").between(0, 100))
        yield page["Items"]
        if "LastEvaluatedKey" not in page:
            return
        query["ExclusiveStartKey"] = page["LastEvaluatedKey"]


def main():
    table = boto3.resource("dynamodb").create_table(
        TableName="shop",
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": n, "AttributeType": "S"} for n in ["PK", "SK"]],
        KeySchema=[
            {"AttributeName": "PK", "KeyType": "HASH"},
            {"AttributeName": "SK", "KeyType": "RANGE"},
        ],
    )
    client = table.meta.client
    with table.batch_writer() as batch:
        for number in range(25):
            lines = [{"name": "Crème brûlée 🍮", "gift": None, "photo": b"\x00\xff"}]
            batch.put_item(order(number) | {"total": Decimal(number) / 4, "lines": lines})
    add = {"UpdateExpression": "ADD visits :one", "ExpressionAttributeValues": {":one": 1}}
    honest = {
        "pages": list(pages(table)),
        "updated": table.update_item(Key=order(1), **add, ReturnValues="ALL_NEW"),
        "conflict": error_of(
            lambda: table.put_item(Item=order(1), ConditionExpression=Attr("PK").not_exists()),
            "Code",
        ),
        "transaction": client.transact_write_items(
            TransactItems=[
                {"Update": {"TableName": "shop", "Key": order(2), **add}},
                {"Delete": {"TableName": "shop", "Key": order(3)}},
            ]
        ),
        "batch": client.batch_get_item(RequestItems={"shop": {"Keys": [order(2), order(3)]}}),
        "capacity": table.get_item(Key=order(2), ReturnConsumedCapacity="INDEXES"),
        "selected": client.execute_statement(
            Statement='SELECT * FROM "shop" WHERE PK = ? AND SK = ?',
            Parameters=list(order(4).values()),
        ),
    }
    for reply in honest.values():
        if isinstance(reply, dict):
            del reply["ResponseMetadata"]
    print(json.dumps({"honest": honest, "scan": error_of(table.scan, "Message")}, default=repr))


if __name__ == "__main__":
    main()
