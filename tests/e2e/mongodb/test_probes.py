"""Asking the server for plans: when, how often, and what if it does not answer."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pymongo import MongoClient
from pymongo.errors import OperationFailure

from e2e.mongodb.denials import denied

ACCESS_MAP = """
version: 1
rules: { unmapped: warn, destructive: warn }
patterns:
  by-email:
    mongodb: { find: shop.users, filter: { email: <string> } }
  by-colour:
    mongodb: { find: scratch.things, filter: { colour: <string> } }
"""
MAPPED = {"email": "user7@example.com"}
UNMAPPED = {"country": "C7"}
RED = {"colour": "red"}
INTERNAL_ERROR, BAD_VALUE, UNAUTHORIZED, OVERFLOW, TIME_LIMIT = 1, 2, 13, 15, 50


@pytest.fixture
def explains(direct):
    """How many the server has been sent during the test."""

    def total():
        return direct.admin.command("serverStatus")["metrics"]["commands"]["explain"]["total"]

    before = total()
    return lambda: total() - before


def test_a_shape_is_probed_once_for_all_connections(client, explains):
    def look_up(n):
        return client.shop.users.find_one({"email": f"user{n}@example.com"})["_id"]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(look_up, range(100))) == list(range(100))
    assert explains() == 1


def test_javascript_and_what_is_already_denied_are_not_probed(client, explains):
    with denied("server-js"):
        client.shop.users.find_one({"country": "C7", "$where": "true"})
    with denied("operator-injection"):
        client.shop.users.find_one({"email": {"$ne": None}})
    assert explains() == 0


@pytest.mark.on("mongod", "mongos")
def test_after_ddl_the_next_request_is_judged_afresh(client, direct):
    things = client.scratch.things
    things.insert_one({"_id": 1, **RED})

    def hide(hidden):
        client.scratch.command("collMod", "things", index={"name": "colour_1", "hidden": hidden})

    for mend, spoil in [
        (lambda: things.create_index("colour"), lambda: hide(True)),
        (lambda: hide(False), lambda: things.drop_index("colour_1")),
        (lambda: things.create_index("colour"), lambda: (things.drop(), things.insert_one({}))),
    ]:
        with denied("scan"):
            things.find_one(RED)
        mend()
        assert things.find_one(RED)["_id"] == 1
        spoil()
    with denied("scan"):
        things.find_one(RED)


def test_an_index_on_a_joined_or_underlying_collection_is_noticed(client, direct):
    scratch = client.scratch
    scratch.things.insert_one({"_id": 1, **RED})
    scratch.paints.insert_one({"_id": "red"})
    scratch.create_collection("all_things", viewOn="things", pipeline=[])
    join = {"from": "things", "localField": "_id", "foreignField": "colour", "as": "things"}
    reads = [
        lambda: scratch.all_things.find_one(RED),
        lambda: next(scratch.paints.aggregate([{"$match": {"_id": "red"}}, {"$lookup": join}])),
    ]
    for read in reads:
        with denied("scan"):
            read()
    scratch.things.create_index("colour")
    assert all(read() for read in reads)


def test_a_missing_collection_is_not_remembered_as_safe(client, direct):
    assert client.scratch.things.find_one(RED) is None
    direct.scratch.things.insert_one({**RED})
    with denied("scan"):
        client.scratch.things.find_one(RED)


def test_javascript_stored_in_a_view_is_found(client, direct):
    script = {"$function": {"body": "function() { return 1 }", "args": [], "lang": "js"}}
    view = {"viewOn": "things", "pipeline": [{"$addFields": {"one": script}}]}
    direct.scratch.things.insert_one({"_id": 1})
    with denied("server-js"):
        client.scratch.create_collection("scripted", **view)
    direct.scratch.create_collection("scripted", **view)
    with denied("server-js"):
        client.scratch.scripted.find_one({"_id": 1})


def test_when_a_probe_fails_a_mapped_request_is_forwarded_and_counted(gateway, client, failing):
    with failing("explain", errorCode=OVERFLOW):
        assert client.shop.users.find_one(MAPPED)["_id"] == 7
    assert gateway.metrics().violations(pattern="by-email", rule="unverified") == 1


@pytest.mark.parametrize("code", [OVERFLOW, INTERNAL_ERROR])
def test_when_a_probe_fails_an_unmapped_request_is_denied(client, failing, code):
    with failing("explain", errorCode=code), denied("unverified"):
        client.shop.users.find_one(UNMAPPED)


def test_a_probe_that_times_out_gives_an_error_that_drivers_retry(client, failing):
    with failing("explain", mode={"times": 1}, errorCode=TIME_LIMIT):
        assert client.shop.users.find_one(UNMAPPED)["country"] == "C7"


def test_bad_syntax_gets_the_error_of_the_server(client):
    with pytest.raises(OperationFailure, match="needs an array") as raised:
        client.shop.users.find_one({"country": {"$in": "C7"}})
    assert raised.value.code == BAD_VALUE


@pytest.mark.on("replica_set")
def test_a_caller_without_the_right_gets_the_error_of_the_server(gateway, connect):
    writer = connect(gateway, user="writer").shop.users
    with pytest.raises(OperationFailure) as raised:
        connect(gateway, user="reader").scratch.things.find_one({"name": "Nobody"})
    assert raised.value.code == UNAUTHORIZED

    with denied("scan"):
        writer.find_one({"name": "Nobody"})
    with (
        MongoClient(gateway.address, replicaSet="rs0") as stranger,
        pytest.raises(OperationFailure) as raised,
    ):
        stranger.shop.users.find_one({"name": "Nobody"})
    assert raised.value.code == UNAUTHORIZED
