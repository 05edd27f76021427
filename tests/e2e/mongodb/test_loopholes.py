"""Plans and commands that hide what they do, and honest ones that look as if they did."""

import pytest
from bson import Regex

from e2e.mongodb.cases import verdict
from e2e.mongodb.more_cases import aggregate, find, joined_where

ONE = {"$match": {"_id": 1}}
MAP_REDUCE = {
    "mapReduce": "things",
    "map": "function() { emit(1, 1) }",
    "reduce": "function() { return 1 }",
    "out": {"inline": 1},
}


@pytest.fixture
def said(client, direct):
    """The verdicts on commands, in order, in a collection with indexes of several kinds."""
    things = direct.scratch.things
    things.insert_many(
        {"_id": n, "a": n, "age": n, "s": f"s{n}", "b": n, "u": n, "w": {"x": f"x{n}"}, "ys": [n]}
        for n in range(200)
    )
    things.create_index("a")
    things.create_index("age", partialFilterExpression={"age": {"$gte": 0}})
    things.create_index(["s", "b"])
    things.create_index("w.$**")
    return lambda *commands: [verdict(client.scratch, command) for command in commands]


@pytest.mark.parametrize("verbosity", ["queryPlanner", "executionStats"])
def test_an_explain_does_not_hide_a_script(said, verbosity):
    assert said({"explain": MAP_REDUCE, "verbosity": verbosity}) == ["server-js"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "commands",
    [
        [find("things", {"age": age}, limit=1) for age in (5, -1)],
        [find("things", {"$or": [{"a": {"$lt": n}}, {"a": {"$gt": 198}}]}) for n in (1, 199)],
        [find("things", {"w.x": Regex(text)}) for text in ("^x1", "zz")],
        [find("things", {"s": {"$gt": ""}, **more}, limit=1) for more in ({}, {"b": -1})],
    ],
    ids=["partial", "ranges", "wildcard", "later key"],
)
def test_a_scan_is_told_from_its_indexed_twin(said, commands, order):
    assert said(*commands[::order])[::order] == ["allow", "scan"]


def test_joins_may_use_their_variables_in_any_way(said):
    by_a = {"$eq": ["$a", "$$x"]}
    computed = {"$set": {"count": {"$size": "$$ys"}, "next": {"$add": ["$$n", 1]}}}
    joins = [
        joined_where("things", {"$eq": ["$a", "$$o.a"]}, o="$$ROOT"),
        joined_where("things", by_a, computed, x="$a", ys="$ys", n="$u"),
    ]
    assert said(*(aggregate("things", ONE, join) for join in joins)) == ["allow", "allow"]


def test_a_secret_is_not_tested_inside_an_operand(said):
    schema = {"$jsonSchema": {"properties": {"password": {"pattern": "^a"}}}}
    each = {"keys": {"$all": [{"$elemMatch": {"apiKey": {"$ne": ""}}}]}}
    unknown = {"w": {"$_internalSchemaObjectMatch": {"apiKey": {"$ne": ""}}}}
    commands = [find("things", {"a": 1, **test}) for test in (schema, each, unknown)]
    assert said(*commands) == ["operator-injection"] * 3


@pytest.mark.parametrize(
    "first",
    [{"$alwaysTrue": 1}, {"$jsonSchema": {}}, {"$id": 3}, {"$_internalSchemaMinProperties": 0}],
)
def test_an_operator_does_not_hide_the_fields_of_an_element(said, first):
    secret = {"apiKey": {"$ne": ""}}
    commands = [
        find("things", {"a": 1, "keys": {"$elemMatch": {**first, **rest}}})
        for rest in (secret, {"$or": [secret]}, {"apiKey": "k"}, {})
    ]
    assert said(*commands) == ["operator-injection"] * 2 + ["allow"] * 2


def test_a_small_request_cannot_ask_for_a_vast_description(said):
    deletes = [{"q": {"a": 1}, "limit": 1}] * 1000
    assert said({"delete": "c" * 100_000, "deletes": deletes}) == ["unreadable"]


def test_a_batch_may_need_a_plan_for_each_statement(said):
    updates = [{"q": {"age": n}, "u": {"$set": {"u": 1}}, "multi": True} for n in range(1100)]
    assert said({"update": "things", "updates": updates}) == ["allow"]
