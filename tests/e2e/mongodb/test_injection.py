"""Operator injection against a mapped login."""

import pytest
from bson import Regex
from pymongo import UpdateOne

from e2e.mongodb.cases import verdict
from e2e.mongodb.denials import denied

ACCESS_MAP = """
version: 1
patterns:
  login:
    mongodb: { find: scratch.users, filter: &login { email: <string>, passwordHash: <string> } }
  count-logins:
    mongodb: { count: scratch.users, filter: *login }
  roles:
    mongodb: { distinct: scratch.users, filter: *login }
  profile:
    mongodb: { aggregate: scratch.users, pipeline: [{ $match: *login }] }
  change-profile:
    mongodb: { update: scratch.users, filter: *login }
  close-account:
    mongodb: { delete: scratch.users, filter: *login }
"""

EMAIL = "ann@example.com"
ANN = {"_id": 1, "email": EMAIL, "passwordHash": "h1"}
CHANGE = {"$set": {"changed": True}}

INJECTED = [
    {"$ne": None},
    {"$ne": "wrong"},
    {"$gt": ""},
    {"$regex": "^h"},
    Regex("^h"),
    {"$exists": True},
    {"$nin": ["wrong"]},
    {"$not": {"$eq": "wrong"}},
    {"$in": ["h0", "h1", "h2"]},
    None,
    ["h1"],
    {"hash": "h1"},
    {},
    0,
]

HONEST = [
    {"email": EMAIL, "passwordHash": "h1"},
    {"passwordHash": "h1", "email": EMAIL},
    {"email": {"$eq": EMAIL}, "passwordHash": {"$eq": "h1"}},
    {"$and": [{"email": EMAIL}, {"passwordHash": "h1"}]},
    {"$and": [{"$and": [{"passwordHash": {"$eq": "h1"}}]}], "email": EMAIL},
    {"email": EMAIL, "passwordHash": "h1", "$comment": "login"},
    {"email": EMAIL, "passwordHash": ""},
    {"email": EMAIL, "passwordHash": '{"$ne": null}'},
    {"email": EMAIL, "passwordHash": "$2b$10$abcdefghijklmnopqrstuv"},
]


def commands(query):
    """Each way to read or write by one filter."""
    counting = [{"$match": query}, {"$group": {"_id": 1, "n": {"$sum": 1}}}]
    return [
        {"find": "users", "filter": query, "limit": 1, "projection": {"email": 1}},
        {"count": "users", "query": query},
        {"aggregate": "users", "pipeline": counting, "cursor": {}},
        {"distinct": "users", "key": "role", "query": query},
        {"aggregate": "users", "pipeline": [{"$match": query}], "cursor": {}},
        {"update": "users", "updates": [{"q": query, "u": CHANGE}]},
        {"findAndModify": "users", "query": query, "update": CHANGE},
        {"findAndModify": "users", "query": query, "remove": True},
        {"delete": "users", "deletes": [{"q": query, "limit": 1}]},
    ]


def other_verdicts(client, queries, expected):
    said = [(c, verdict(client.scratch, c)) for query in queries for c in commands(query)]
    return [(command, got) for command, got in said if got != expected]


@pytest.fixture(autouse=True)
def users(direct):
    direct.scratch.users.create_index("email")
    direct.scratch.users.insert_one(ANN)
    return direct.scratch.users


def test_anything_but_a_string_is_denied_in_reads_and_writes(client, users):
    queries = [{"email": EMAIL, "passwordHash": value} for value in INJECTED]
    assert other_verdicts(client, queries, "operator-injection") == []
    assert list(users.find()) == [ANN]


def test_a_field_that_is_no_secret_is_guarded_by_its_pattern(client):
    queries = [{"email": value, "passwordHash": "h1"} for value in ({"$gt": "a"}, Regex("^a"))]
    assert other_verdicts(client, queries, "operator-injection") == []


def test_a_secret_is_guarded_without_a_map(serve, connect):
    queries = [{"email": EMAIL, "passwordHash": value} for value in ({"$ne": None}, Regex("^h"))]
    assert other_verdicts(connect(serve()), queries, "operator-injection") == []


def test_every_honest_spelling_passes(client, gateway):
    assert client.scratch.users.find_one(HONEST[0]) == ANN
    assert other_verdicts(client, HONEST, "allow") == []
    assert gateway.metrics().requests(pattern="login", verdict="allowed") == len(HONEST) + 1


def test_one_injected_statement_stops_its_whole_batch(client, users):
    queries = [HONEST[0], {"email": EMAIL, "passwordHash": {"$ne": None}}]
    with denied("operator-injection"):
        client.scratch.users.bulk_write([UpdateOne(query, CHANGE) for query in queries])
    assert list(users.find()) == [ANN]
