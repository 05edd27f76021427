"""The case file, and values that change the verdict of one shape."""

import pytest
from bson import Regex

from e2e.mongodb import more_cases
from e2e.mongodb.cases import CASES, build_shop, verdict, wrong_verdicts
from e2e.mongodb.more_cases import aggregate, find
from launcher import mongodb
from launcher.cache import run
from launcher.gateway import BINARY

IN_RANDOM_ORDER = {"agg-sample", "agg-graphlookup-indexed"}
WRITES = {"update", "delete", "findAndModify", "findandmodify"}


@pytest.mark.on("mongod", "mongos")
@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_every_case_gets_its_verdict_cold_and_warm(client, order):
    assert len(CASES) == 120
    assert wrong_verdicts(client, CASES[::order]) == {}
    assert wrong_verdicts(client, CASES[::order]) == {}


@pytest.mark.on("mongod", "mongos")
@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_further_cases_get_their_verdict(client, order):
    # On a sharded collection, the server cannot skip from one key of the index to the next.
    exceptions = {"latest per group": "scan"} if client.is_mongos else {}
    assert wrong_verdicts(client, more_cases.CASES[::order]) == exceptions


@pytest.mark.on("replica_set")
def test_a_user_with_only_read_write_gets_every_verdict(gateway, connect):
    assert wrong_verdicts(connect(gateway, user="writer")) == {}


@pytest.mark.on("replica_set")
@pytest.mark.parametrize("member", ["primary", "secondary"])
def test_a_user_with_only_read_gets_every_verdict_on_reads(gateway, connect, member):
    client = connect(gateway, user="reader", readPreference=member)
    reads = [case for case in CASES if not WRITES & case["command"].keys()]
    assert wrong_verdicts(client, reads) == {}


# 8.3 serves an `$in` inside `$expr` from an index: it examines two documents for that case.
@pytest.mark.parametrize(
    ("version", "differences"), [("7.0", {}), ("8.3", {"agg-lookup-expr-in": "allow"})]
)
def test_other_server_versions_get_every_verdict(version, differences, new_gateway):
    with mongodb.standalone(version) as server, server.client() as direct:
        build_shop(direct)
        with server.client(new_gateway().serve(server.upstream).address) as client:
            assert wrong_verdicts(client) == differences


def test_allowed_cases_are_answered_as_without_the_gateway(client, direct):
    def answer(client, command):
        reply = client.shop.command(command)
        rows = reply.pop("cursor", {}).get("firstBatch", [])
        return reply, sorted(map(repr, rows))

    for case in CASES:
        if case["expect"] == "allow" and case["name"] not in IN_RANDOM_ORDER:
            assert answer(client, case["command"]) == answer(direct, case["command"]), case["name"]


def test_a_map_that_is_learned_from_the_allowed_cases_admits_them(serve, connect):
    allowed = [case for case in [*CASES, *more_cases.CASES] if case["expect"] == "allow"]
    observer = serve(mode="observe")
    assert wrong_verdicts(connect(observer), allowed) == {}
    run([BINARY, "learn", "--from", f"http://{observer.admin}", "--map", observer.map_file])

    enforcer = serve(access_map=observer.map_file.read_text())
    refused = wrong_verdicts(connect(enforcer), allowed)
    # An operator where another query has a plain value is left for a person to approve.
    unexplained = {name for name, rule in refused.items() if rule != "operator-injection"}
    assert unexplained <= {"open string range"}
    assert len(refused) < len(allowed) / 10


def sample(size):
    return aggregate("products", {"$sample": {"size": size}})


INDEXED_THEN_SCAN = {
    "anchor": [find("users", {"email": Regex(text)}) for text in ("^a", "a")],
    "regex flags": [find("users", {"email": Regex("^a", flags)}) for flags in ("", "i")],
    "$regex": [find("users", {"email": {"$regex": text}}) for text in ("^a", "^.*a")],
    "empty list": [find("users", {"name": {"$in": names}}) for names in ([], ["User 1"])],
    "null in list": [find("users", {"phone": {"$in": ["1", last]}}) for last in ("2", None)],
    "null": [find("users", {"phone": phone}) for phone in ("+155540", None)],
    "$exists": [find("users", {"email": {"$exists": value}}) for value in (False, True)],
    "empty string": [find("users", {"email": {"$gt": text}}) for text in ("user999", "")],
    "partial index": [
        find("orders", {"coupon": "SAVE7", "total": {"$gte": total}}) for total in (450, 100)
    ],
    "collated index": [find("users", {"username": name}) for name in (7, "Name7")],
    "limit": [find("orders", {}, sort={"_id": 1}, limit=limit) for limit in (10, 4000)],
    "no limit": [find("orders", {}, sort={"_id": 1}, limit=limit) for limit in (10, 0)],
    "skip": [find("orders", {}, sort={"_id": 1}, limit=5, skip=skip) for skip in (5, 4000)],
    "hint": [find("users", {"email": "a"}, hint=hint) for hint in ("email_1", "_id_")],
    "distance": [
        find("stores", {"location": {"$near": {"$geometry": more_cases.PLACE, **bound}}})
        for bound in ({"$maxDistance": 1000}, {})
    ],
    "sample": [sample(5), sample(1500)],
}


@pytest.mark.on("mongod", "mongos")
@pytest.mark.parametrize("order", [1, -1], ids=["indexed first", "scan first"])
def test_a_first_value_never_decides_for_a_later_one(client, order):
    said = {
        name: [verdict(client.shop, command) for command in commands[::order]][::order]
        for name, commands in INDEXED_THEN_SCAN.items()
    }
    assert said == {name: ["allow", "scan"] for name in INDEXED_THEN_SCAN}
