"""Each modelling mistake raises its rule, and its well-made twin stays quiet."""

import pytest

from e2e.dynamodb.denials import denied
from e2e.dynamodb.tables import fill, item, partition, values

ACCESS_MAP = """
version: 1
thresholds: { fan-out: 20, unbounded-read: 25 }
tables: { shop: { key: [PK, SK], indexes: { GSI1: [GSI1PK, GSI1SK] } } }
patterns:
  put: { dynamodb: { PutItem: shop } }
  update: { dynamodb: { UpdateItem: shop, key: { PK: <string>, SK: <string> } } }
  get:
    dynamodb: { GetItem: shop, key: { PK: <string>, SK: <string> } }
    consistency: [ConsistentRead]
  query: { dynamodb: { Query: shop, key: { PK: <string> } } }
  select: { dynamodb: { statement: "SELECT * FROM shop WHERE PK IN (?)" } }
  by-status:
    dynamodb: { Query: shop, IndexName: GSI1, key: { GSI1PK: <string> } }
    index: GSI1
  misdirected:
    dynamodb: { Query: shop, key: { PK: <string>, SK: { ">": <string> } } }
    index: GSI1
"""


def update(expression, value):
    key = {"TableName": "shop", "Key": item("P", "0")}
    return "update_item", key | {"UpdateExpression": expression, **values(v=value)}


def put(size):
    return "put_item", {"TableName": "shop", "Item": item("Q", "0", text="x" * size)}


def get(count, consistent=True):
    keys = {"Keys": [item("P", str(n)) for n in range(count)], "ConsistentRead": consistent}
    return "batch_get_item", {"RequestItems": {"shop": keys}}


def select(count):
    statement = f"SELECT * FROM shop WHERE PK IN ({', '.join('?' * count)})"
    parameters = [{"S": f"R{n}"} for n in range(count)]
    return "execute_statement", {"Statement": statement, "Parameters": parameters, "Limit": 99}


def query(**parameters):
    return "query", partition("P") | parameters


MISTAKES_AND_TWINS = [
    ("unbounded-array", update("SET l = list_append(l, :v)", [1]), update("SET l = :v", [1])),
    ("large-item", put(210_000), put(200_000)),
    ("large-item", update("SET a = :v", "x" * 210_000), update("SET a = :v", "x")),
    ("fan-out", get(21), get(20)),
    ("fan-out", select(21), select(20)),
    ("weak-consistency", get(1, consistent=False), get(1)),
    ("unbounded-read", query(), query(Limit=30)),
    (
        "wrong-index",
        query(KeyConditionExpression="PK = :key AND SK > :key", Limit=1),
        query(KeyConditionExpression="GSI1PK = :key", IndexName="GSI1", Limit=1),
    ),
]


@pytest.mark.parametrize(
    ("rule", "mistake", "twin"), MISTAKES_AND_TWINS, ids=[rule for rule, *_ in MISTAKES_AND_TWINS]
)
def test_a_mistake_warns_or_is_denied_and_its_twin_is_quiet(shop, front, rule, mistake, twin):
    def send(request):
        operation, parameters = request
        getattr(client, operation)(**parameters)

    fill(shop, [item("P", str(n), l=[]) for n in range(30)])
    gateway, endpoint = front(ACCESS_MAP)
    client = endpoint.client()
    send(twin)
    assert gateway.metrics().violations() == 0
    send(mistake)
    metrics = gateway.metrics()
    assert metrics.violations() == metrics.violations(rule=rule) == 1

    gateway.reload(ACCESS_MAP + f"rules: {{ {rule}: deny }}")
    send(twin)
    with denied(rule):
        send(mistake)


def test_an_unbounded_read_is_counted_across_its_pages(shop, front):
    fill(shop, [item("P", str(n), text="x" * 70_000) for n in range(30)])
    gateway, endpoint = front(ACCESS_MAP)
    pages = endpoint.client().get_paginator("query").paginate(**partition("P"))
    assert max(page["Count"] for page in pages) < 25
    assert gateway.metrics().violations(rule="unbounded-read") == 1
