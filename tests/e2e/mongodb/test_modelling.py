"""The rules about data models: each mistake beside its well-made twin."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
import yaml
from pymongo import ReadPreference, WriteConcern
from pymongo.read_concern import ReadConcern

from e2e.mongodb.denials import denied
from launcher.waiting import wait_until

MB = 1 << 20


@dataclass
class Case:
    rule: str
    mistake: Callable
    twin: Callable
    # With these, the mistake is none.
    thresholds: dict = field(default_factory=dict)


def at(orders, **options):
    return orders.with_options(**options)


def push(orders, lines):
    return orders.update_one({"_id": 1}, {"$push": {"lines": lines}})


def with_customer(orders, *stages):
    return list(orders.aggregate([{"$match": {"_id": 1}}, *stages]))


LOOKUP = {"from": "customers", "localField": "customer", "foreignField": "_id", "as": "buyer"}
PAID = {"$set": {"paid": True}}

CASES = {
    "another index": Case(
        "wrong-index",
        lambda orders: orders.find_one({"customer": 1, "day": 1}, hint="day_1"),
        lambda orders: orders.find_one({"customer": 1, "day": 1}, hint="customer_1"),
    ),
    "no limit": Case(
        "unbounded-read",
        lambda orders: list(orders.find({"day": {"$gte": 1}})),
        lambda orders: list(orders.find({"day": {"$gte": 1}}).limit(1100)),
        {"unbounded-read": 2000},
    ),
    "push": Case(
        "unbounded-array",
        lambda orders: push(orders, "tea"),
        lambda orders: push(orders, {"$each": ["tea"], "$slice": -50}),
    ),
    "add to set": Case(
        "unbounded-array",
        lambda orders: orders.update_one({"_id": 1}, {"$addToSet": {"tags": "gift"}}),
        lambda orders: orders.update_one({"_id": 1}, {"$set": {"tags": ["gift"]}}),
    ),
    "large insert": Case(
        "large-item",
        lambda orders: orders.insert_one({"scan": bytes(9 * MB)}),
        lambda orders: orders.insert_many({"scan": bytes(3 * MB)} for _ in range(3)),
        {"large-item": "10MB"},
    ),
    "large update": Case(
        "large-item",
        lambda orders: orders.update_one({"_id": 2}, {"$set": {"scan": bytes(9 * MB)}}),
        lambda orders: orders.update_one({"_id": 2}, {"$set": {"scan": "scans/2.pdf"}}),
        {"large-item": "10MB"},
    ),
    "many keys": Case(
        "fan-out",
        lambda orders: list(orders.find({"_id": {"$in": list(range(101))}}).limit(200)),
        lambda orders: list(orders.find({"_id": {"$in": list(range(100))}}).limit(200)),
        {"fan-out": 101},
    ),
    "lookup": Case(
        "join",
        lambda orders: with_customer(orders, {"$lookup": LOOKUP}),
        lambda orders: with_customer(orders, {"$project": {"customerName": 1}}),
        {"join": 1},
    ),
    "update of a range": Case(
        "mass-write",
        lambda orders: orders.update_many({"day": {"$lt": 3}}, PAID),
        lambda orders: orders.update_many({"customer": 3}, PAID),
    ),
    "delete of a range": Case(
        "mass-write",
        lambda orders: orders.delete_many({"day": {"$lt": 1}}),
        lambda orders: orders.delete_one({"day": {"$lt": 1}}),
    ),
    "read concern": Case(
        "weak-consistency",
        lambda orders: orders.find_one({"customer": 1}),
        lambda orders: at(orders, read_concern=ReadConcern("majority")).find_one({"customer": 1}),
    ),
    "write concern": Case(
        "weak-consistency",
        lambda orders: at(orders, write_concern=WriteConcern(w=1)).delete_one({"_id": -1}),
        lambda orders: at(orders, write_concern=WriteConcern(w="majority")).delete_one({"_id": -1}),
    ),
}

PATTERNS = yaml.safe_load("""
by-customer-and-day:
  mongodb: { find: scratch.orders, filter: { customer: <number>, day: <number> } }
  index: customer_1
by-customer:
  mongodb: { find: scratch.orders, filter: { customer: <number> } }
  consistency: [majority, primary]
cancel:
  mongodb: { delete: scratch.orders, filter: { _id: <number> } }
  consistency: [majority]
""")


def access_map(rules=(), thresholds=()):
    rules = {"unmapped": "off", **dict(rules)}
    settings = {"rules": rules, "thresholds": dict(thresholds)}
    return yaml.safe_dump({"version": 1, **settings, "patterns": PATTERNS})


ACCESS_MAP = access_map()


@pytest.fixture
def orders(client, direct):
    stored = direct.scratch
    stored.orders.insert_many({"_id": n, "customer": n % 50, "day": n % 30} for n in range(1200))
    stored.orders.create_index("customer")
    stored.orders.create_index("day")
    stored.customers.insert_one({"_id": 1})
    return client.scratch.orders


def raised(gateway):
    samples = gateway.metrics().samples("shapegate_violations_total")
    return [sample.labels["rule"] for sample in samples for _ in range(int(sample.value))]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_mistake_warns_and_can_be_denied_and_its_twin_is_quiet(gateway, orders, case):
    case.twin(orders)
    assert raised(gateway) == []
    case.mistake(orders)
    assert raised(gateway) == [case.rule]

    if case.thresholds:
        gateway.reload(access_map(thresholds=case.thresholds))
        case.mistake(orders)
        assert raised(gateway) == [case.rule]

    gateway.reload(access_map(rules={case.rule: "deny"}))
    case.twin(orders)
    with denied(case.rule):
        case.mistake(orders)


def test_an_unacknowledged_write_is_weak_with_no_pattern(gateway, orders):
    at(orders, write_concern=WriteConcern(w=0)).insert_one({})
    assert wait_until(lambda: raised(gateway), "the write") == ["weak-consistency"]


@pytest.mark.on("replica_set")
def test_a_read_from_a_secondary_is_weak_where_the_pattern_wants_the_primary(gateway, orders):
    orders = at(orders, read_concern=ReadConcern("majority"))
    orders.find_one({"customer": 1})
    assert raised(gateway) == []
    at(orders, read_preference=ReadPreference.NEAREST).find_one({"customer": 1})
    assert raised(gateway) == ["weak-consistency"]


@pytest.mark.on("mongos")
def test_a_query_without_the_shard_key_fans_out(gateway, client):
    def by(**fields):
        return client.shop.orders.find_one(fields)

    by(number="ORD-1")
    assert raised(gateway) == []
    by(_id=1)
    assert raised(gateway) == ["fan-out"]

    gateway.reload(access_map({"fan-out": "deny"}, {"shards": 2}))
    by(_id=1)
    gateway.reload(access_map({"fan-out": "deny"}))
    with denied("fan-out"):
        by(_id=1)
