"""`hot-key` and `over-budget` on DynamoDB, whose partitions have limits and whose reads a price."""

import pytest

from e2e.watch.watched import TABLES, Watched, breaches, hot_keys, rows
from launcher.dynamodb import Endpoint
from launcher.waiting import wait_until


@pytest.fixture(scope="module")
def upstream(dynoxide):
    client = dynoxide.client()
    for table in TABLES:
        client.create_table(
            TableName=table,
            KeySchema=[
                {"AttributeName": "author", "KeyType": "HASH"},
                {"AttributeName": "n", "KeyType": "RANGE"},
            ],
            AttributeDefinitions=[
                {"AttributeName": "author", "AttributeType": "S"},
                {"AttributeName": "n", "AttributeType": "N"},
            ],
            BillingMode="PAY_PER_REQUEST",
        )
        for row in rows():
            client.put_item(TableName=table, Item=item(*row))
    return dynoxide.upstream


class TestDynamoDb(Watched):
    def pattern(self, table):
        return {"dynamodb": {"Query": table, "key": {"author": "<string>"}}}

    @pytest.fixture
    def reader(self):
        def reader(gateway):
            client = Endpoint(gateway.address).client()
            return lambda table, author: client.query(
                TableName=table,
                KeyConditionExpression="author = :author",
                ExpressionAttributeValues={":author": {"S": author}},
            )

        return reader

    def test_capacity_units_have_a_budget(self, serve, reader):
        gateway = serve(budget={"capacity_units": 1})
        read = reader(gateway)
        read("good", "occasional")
        read("bad", "prolific")
        assert wait_until(lambda: breaches(gateway), "the breach") == {("bad", "capacity_units")}


def test_a_key_near_its_partitions_limit_is_hot_in_even_traffic(upstream, new_gateway):
    access_map = """
    version: 1
    thresholds: { hot-key: 100% }
    tables: { "*": { key: [author, n] } }
    patterns:
      good: { dynamodb: { PutItem: good } }
      bad: { dynamodb: { PutItem: bad } }
    """
    gateway = new_gateway().serve(upstream, access_map=access_map)
    client = Endpoint(gateway.address).client()

    def write():
        for _ in range(10):
            client.put_item(TableName="good", Item=item("logger", 0, "x"))
            # 380 write units, so two a second are enough.
            client.put_item(TableName="bad", Item=item("logger", 0, "x" * 390_000))
        return hot_keys(gateway)

    assert [hot.labels["pattern"] for hot in wait_until(write, "a hot key")] == ["bad"]
    wait_until(lambda: "of what a partition serves" in gateway.process.stderr(), "the log line")


def item(author, n, body):
    return {"author": {"S": author}, "n": {"N": str(n)}, "body": {"S": body}}
