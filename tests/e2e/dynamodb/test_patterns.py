"""The example map on the real engine: entities, injection, ARNs, streams, and learned keys."""

import pytest

from e2e.dynamodb.denials import denied
from e2e.dynamodb.tables import create_table, fill, item, values
from e2e.dynamodb.wire import stub
from launcher.cache import ROOT

EXAMPLE = (ROOT / "examples/dynamodb.yaml").read_text()
CUSTOMER = item("CUS#1", "PROFILE", GSI1PK="EMAIL#a", GSI1SK="PROFILE", passwordHash="hunter2")


def test_the_entities_of_one_table_are_counted_apart(shop, front):
    fill(shop, [CUSTOMER, item("PRO#1", "DETAILS"), item("PRO#2", "DETAILS")])
    gateway, endpoint = front(EXAMPLE)
    client = endpoint.client()
    keys = [item("CUS#1", "PROFILE"), item("PRO#1", "DETAILS"), item("PRO#2", "DETAILS")]
    client.batch_get_item(RequestItems={"shop": {"Keys": keys}})
    with denied("unmapped"):
        client.get_item(TableName="shop", Key=item("ADMIN#1", "PROFILE"))
    metrics = gateway.metrics()
    for pattern, count in [("customer-profile", 1), ("product-page", 2)]:
        assert metrics.rows(pattern=pattern) == count
        assert metrics.total("shapegate_capacity_units_total", pattern=pattern) == count / 2


def login(operator, *operands):
    def condition(operator, operands):
        return {"ComparisonOperator": operator, "AttributeValueList": list(operands)}

    return {
        "TableName": "shop",
        "IndexName": "GSI1",
        "KeyConditions": {"GSI1PK": condition("EQ", [{"S": "EMAIL#a"}])},
        "QueryFilter": {"passwordHash": condition(operator, operands)},
    }


@pytest.mark.parametrize("access_map", [EXAMPLE, None], ids=["mapped", "no-map"])
def test_a_swapped_operator_or_type_is_injection(shop, front, access_map):
    fill(shop, [CUSTOMER])
    gateway, endpoint = front(access_map)
    client = endpoint.client()
    assert client.query(**login("EQ", {"S": "hunter2"}))["Count"] == 1
    for attack in [login("GT", {"S": "*"}), login("NE", {"N": "0"}), login("NOT_NULL")]:
        assert shop.query(**attack)["Count"] == 1
        with denied("operator-injection"):
            client.query(**attack)
    with denied("operator-injection"):
        client.query(**login("EQ", {"NULL": True}))
    shown = gateway.process.stderr() + gateway.metrics().text
    assert "hunter2" not in shown
    assert "EMAIL#a" not in shown


def test_partiql_that_is_injected_but_stays_keyed_matches_no_pattern(shop, front):
    fill(shop, [CUSTOMER])
    gateway, endpoint = front(EXAMPLE)
    client = endpoint.client()
    statement = "SELECT * FROM shop WHERE PK = 'CUS#2' AND SK = '{}'"
    client.execute_statement(Statement=statement.format("ORD#1"))
    assert gateway.metrics().violations(pattern="order-for-support", rule="inline-literals") == 1
    injected = statement.format("' OR PK = 'CUS#1")
    assert shop.execute_statement(Statement=injected)["Items"] == [CUSTOMER]
    with denied("unmapped"):
        client.execute_statement(Statement=injected)


def test_keys_are_learned_from_a_description_and_the_map_overrides_them(shop, front):
    def select(attribute):
        statement = f"SELECT * FROM shop WHERE {attribute} = ?"
        return client.execute_statement(Statement=statement, Parameters=[{"S": "a"}])

    gateway, endpoint = front('{version: 1, rules: {unmapped: "off", destructive: "off"}}')
    client = endpoint.client()
    with denied("unverified") as raised:
        select("PK")
    assert '"tables"' in str(raised.value)
    client.describe_table(TableName="shop")
    assert select("PK")["Items"] == []
    with denied("scan"):
        select("SK")

    client.delete_table(TableName="shop")
    with denied("unverified"):
        select("PK")

    create_table(client, "shop")
    gateway.reload('{version: 1, rules: {unmapped: "off"}, tables: {shop: {key: [id]}}}')
    with denied("scan"):
        select("PK")


def test_a_scan_is_told_its_fix(shop, front):
    client = front()[1].client()
    client.describe_table(TableName="shop")
    with denied("scan") as raised:
        client.scan(TableName="shop", FilterExpression="email = :e", **values(e="a"))
    assert "Query an index whose partition key is email" in str(raised.value)


def test_only_an_arn_of_the_configured_account_is_the_map_s_table(front):
    def get(account):
        arn = f"arn:aws:dynamodb:us-east-1:{account}:table/shop"
        return client.get_item(TableName=arn, Key=item("CUS#1", "PROFILE"))

    strict = EXAMPLE.replace("unmapped: warn", "unmapped: deny")
    with stub() as (upstream, seen):
        gateway, endpoint = front(strict, upstream=upstream, account="111122223333")
        client = endpoint.client()
        get("111122223333")
        with denied("unmapped"):
            get("444455556666")
    assert len(seen) == gateway.metrics().requests(pattern="customer-profile") == 1


def test_a_stream_needs_a_pattern_and_its_pages_count_to_it(shop, front):
    create_table(shop, "other")
    fill(shop, [item("P", str(n)) for n in range(3)])
    gateway, endpoint = front(EXAMPLE.replace("unmapped: warn", "unmapped: deny"))
    # The engine's shard ids are shorter than botocore allows.
    streams = endpoint.client("dynamodbstreams", parameter_validation=False)

    def open_stream(table):
        arn = streams.list_streams(TableName=table)["Streams"][0]["StreamArn"]
        shard = streams.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"][0]
        return streams.get_shard_iterator(
            StreamArn=arn, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )

    with denied("unmapped"):
        open_stream("other")
    page = streams.get_records(ShardIterator=open_stream("shop")["ShardIterator"], Limit=2)
    rest = streams.get_records(ShardIterator=page["NextShardIterator"])
    metrics = gateway.metrics()
    assert metrics.requests(pattern="search-indexer") == 3
    assert metrics.rows(pattern="search-indexer") == 2 + len(rest["Records"]) > 2
    dollars = metrics.total("shapegate_cost_dollars_total", pattern="search-indexer")
    assert dollars == pytest.approx(2 * 0.2e-6)


def test_dropping_an_index_is_destructive_and_other_changes_are_not(shop, front):
    client = front(EXAMPLE)[1].client()
    client.update_table(TableName="shop", TableClass="STANDARD_INFREQUENT_ACCESS")
    with denied("destructive"):
        client.update_table(
            TableName="shop", GlobalSecondaryIndexUpdates=[{"Delete": {"IndexName": "GSI1"}}]
        )
    assert shop.describe_table(TableName="shop")["Table"]["GlobalSecondaryIndexes"]
