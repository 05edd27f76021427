"""Units and dollars for each pattern, against the engine's own figures."""

import random
from decimal import Decimal

import pytest

from e2e.dynamodb.denials import denied, fails_with
from e2e.dynamodb.tables import create_table, fill, item, partition, values
from launcher.dynamodb import Key

UNITS = "shapegate_capacity_units_total"
DOLLARS = "shapegate_cost_dollars_total"
SCANS_ALLOWED = """
version: 1
rules: { scan: "off", unmapped: "off" }
"""


def random_value(rng, depth=0):
    def text():
        alphabet = rng.choice(["abcdef 012", 'aé"\\\n€🍮'])
        return "".join(rng.choices(alphabet, k=int(rng.expovariate(1 / 150)) + 1))

    def number():
        return Decimal(rng.randint(-(10**12), 10**12)).scaleb(rng.randint(-14, 6))

    def some(make):
        return [make() for _ in range(rng.randint(1, 8))]

    makers = [text, number, lambda: text().encode(), lambda: True, lambda: None]
    makers += [lambda: set(some(text)), lambda: set(some(number)), lambda: {text().encode()}]
    if depth < 2:
        makers.append(lambda: some(lambda: random_value(rng, depth + 1)))
        makers.append(lambda: {f"é{n}": random_value(rng, depth + 1) for n in range(4)})
    return rng.choice(makers)()


def units_of(reply):
    consumed = reply["ConsumedCapacity"]
    return sum(c["CapacityUnits"] for c in (consumed if isinstance(consumed, list) else [consumed]))


def read(key, table="shop"):
    return {"TableName": table, "Key": key}


def test_estimated_reads_are_within_two_percent(shop, front):
    rng = random.Random(4)
    keys = [(f"P{n % 4}", str(n)) for n in range(60)]
    attributes = [{f"a{n}": random_value(rng) for n in range(rng.randint(1, 25))} for _ in keys]
    fill(shop, [item(*key, **each) for key, each in zip(keys, attributes, strict=True)])
    keys = [item(*key) for key in [*keys, ("absent", "absent")]]
    select = {"Statement": "SELECT * FROM shop WHERE PK = ?"}
    reads = {
        "get_item": [read(key) | {"ConsistentRead": n % 2 == 0} for n, key in enumerate(keys)],
        "batch_get_item": [{"RequestItems": {"shop": {"Keys": keys}}}],
        "transact_get_items": [{"TransactItems": [{"Get": read(key)} for key in keys]}],
        "query": [partition(f"P{n}") | {"ConsistentRead": n == 0} for n in range(5)],
        "scan": [{"TableName": "shop"}],
        "execute_statement": [select | {"Parameters": [{"S": f"P{n}"}]} for n in range(4)],
    }
    gateway, endpoint = front(SCANS_ALLOWED + "tables: { shop: { key: [PK, SK] } }")
    client = endpoint.client()
    for operation, requests in reads.items():
        before = gateway.metrics().total(UNITS, kind="read", source="estimated")
        engine_s = 0
        for request in requests:
            getattr(client, operation)(**request)
            reply = getattr(shop, operation)(**request, ReturnConsumedCapacity="TOTAL")
            engine_s += units_of(reply)
        estimated = gateway.metrics().total(UNITS, kind="read", source="estimated") - before
        assert estimated == pytest.approx(engine_s, rel=0.02), operation
    assert gateway.metrics().total(UNITS, source="measured") == 0


def every_operation(table):
    """Requests whose cost no estimate could know: large items, an index, projections, filters."""
    indexed = {"GSI1PK": "a", "GSI1SK": "b", "padding": "x" * 9000}
    key, other = item("P", "1"), item("P", "2")
    move = {"UpdateExpression": "SET GSI1SK = :v", **values(v="c")}
    slim = {"ProjectionExpression": "PK"}
    where = f"FROM {table} WHERE PK = 'P' AND SK = '1'"
    change = {"Statement": f"UPDATE {table} SET n = 1 WHERE PK = 'P' AND SK = '1'"}
    put = {"Item": item("P", "2", **indexed)}
    return [
        ("write", "put_item", {"TableName": table, "Item": item("P", "1", **indexed)}),
        ("write", "batch_write_item", {"RequestItems": {table: [{"PutRequest": put}]}}),
        ("write", "update_item", read(key, table) | move),
        (
            "write",
            "transact_write_items",
            {"TransactItems": [{"Update": read(other, table) | move}]},
        ),
        ("read", "get_item", read(key, table) | slim),
        ("read", "batch_get_item", {"RequestItems": {table: {"Keys": [key, other], **slim}}}),
        ("read", "transact_get_items", {"TransactItems": [{"Get": read(key, table) | slim}]}),
        ("read", "query", partition("P") | {"TableName": table, "Select": "COUNT"}),
        ("read", "scan", {"TableName": table, "FilterExpression": "attribute_exists(nothing)"}),
        ("read", "execute_statement", {"Statement": f"SELECT PK {where}"}),
        ("read", "batch_execute_statement", {"Statements": [{"Statement": f"SELECT PK {where}"}]}),
        ("write", "execute_statement", change),
        (
            "write",
            "execute_transaction",
            {"TransactStatements": [{"Statement": f"DELETE {where}"}]},
        ),
        ("write", "delete_item", read(other, table)),
    ]


def test_re_signing_gives_exact_units_for_every_operation(shop, front):
    gateway, endpoint = front(SCANS_ALLOWED, resign=Key("app", "its own"))
    client = endpoint.client()
    create_table(client, "twin")
    for (kind, operation, direct), (*_, through) in zip(
        every_operation("shop"), every_operation("twin"), strict=True
    ):
        engine_s = units_of(getattr(shop, operation)(**direct, ReturnConsumedCapacity="INDEXES"))
        before = gateway.metrics().total(UNITS, kind=kind, source="measured")
        assert "ConsumedCapacity" not in getattr(client, operation)(**through)
        measured = gateway.metrics().total(UNITS, kind=kind, source="measured") - before
        assert measured == pytest.approx(engine_s), operation
    assert gateway.metrics().total(UNITS, source="estimated") == 0


TWO_TABLES = """
version: 1
patterns:
  order: { dynamodb: { PutItem: shop } }
  entry: { dynamodb: { PutItem: ledger } }
"""


@pytest.mark.parametrize(("asked", "source"), [("NONE", "estimated"), ("TOTAL", "measured")])
def test_a_two_table_transaction_is_judged_and_costed_per_table(shop, front, asked, source):
    create_table(shop, "ledger")
    gateway, endpoint = front(TWO_TABLES, prices={"write_units": 2})
    client = endpoint.client()
    order = {"Put": {"TableName": "shop", "Item": item("P", "1", padding="x" * 2500)}}

    with denied("unmapped") as raised:
        client.transact_write_items(
            TransactItems=[order, {"Delete": read(item("P", "1"), "ledger")}]
        )
    assert "DeleteItem on ledger" in str(raised.value)
    assert shop.scan(TableName="shop")["Count"] == 0

    entry = {"Put": {"TableName": "ledger", "Item": item("P", "1")}}
    client.transact_write_items(TransactItems=[order, entry], ReturnConsumedCapacity=asked)
    metrics = gateway.metrics()
    for pattern, units in [("order", 6), ("entry", 2)]:
        assert metrics.total(UNITS, pattern=pattern) == units
        assert metrics.total(UNITS, pattern=pattern, kind="write", source=source) == units
        assert metrics.total(DOLLARS, pattern=pattern, source=source) == pytest.approx(units * 2e-6)
        assert metrics.rows(pattern=pattern) == 1


def test_a_failed_condition_is_charged_and_is_no_error(shop, front):
    gateway, endpoint = front(TWO_TABLES)
    with fails_with("ConditionalCheckFailedException"):
        endpoint.client().put_item(
            TableName="shop", Item=item("P", "1"), ConditionExpression="attribute_exists(PK)"
        )
    metrics = gateway.metrics()
    assert metrics.total(DOLLARS, pattern="order", source="estimated") == pytest.approx(0.625e-6)
    assert metrics.total("shapegate_upstream_errors_total") == metrics.rows() == 0
