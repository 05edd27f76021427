"""Tables and items for the tests."""

from boto3.dynamodb.types import TypeSerializer


def create_table(client, name):
    """A table with the key (PK, SK), the index GSI1, and a stream."""

    def key(partition, sort):
        return [
            {"AttributeName": partition, "KeyType": "HASH"},
            {"AttributeName": sort, "KeyType": "RANGE"},
        ]

    names = ["PK", "SK", "GSI1PK", "GSI1SK"]
    index = {"IndexName": "GSI1", "KeySchema": key(*names[2:])}
    client.create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in names],
        KeySchema=key(*names[:2]),
        GlobalSecondaryIndexes=[index | {"Projection": {"ProjectionType": "ALL"}}],
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"},
    )


def item(partition, sort, **attributes):
    """An item, or without attributes a key."""
    return TypeSerializer().serialize({"PK": partition, "SK": sort, **attributes})["M"]


def values(**named):
    """`ExpressionAttributeValues`, as a keyword argument."""
    typed = {f":{name}": TypeSerializer().serialize(value) for name, value in named.items()}
    return {"ExpressionAttributeValues": typed}


def partition(key):
    """The parameters of a Query for one whole partition of `shop`."""
    return {"TableName": "shop", "KeyConditionExpression": "PK = :key", **values(key=key)}


def fill(client, items, table="shop"):
    for start in range(0, len(items), 25):
        puts = [{"PutRequest": {"Item": each}} for each in items[start : start + 25]]
        client.batch_write_item(RequestItems={table: puts})
