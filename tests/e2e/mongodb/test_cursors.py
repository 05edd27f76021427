"""Later pages count to the pattern that opened the cursor."""

import pytest
from bson import Int64
from pymongo import CursorType

from e2e.mongodb.denials import denied
from e2e.mongodb.wire import Connection

ACCESS_MAP = """
version: 1
patterns:
  by-country:
    mongodb: { find: shop.users, filter: { country: <string> } }
  add-event:
    mongodb: { insert: scratch.events }
  tail-events:
    mongodb: { find: scratch.events }
  watch-events:
    mongodb: { watch: scratch.events }
"""
COUNTRY = {"country": "C7"}


@pytest.mark.on("mongod", "mongos")
@pytest.mark.parametrize("kind", [CursorType.NON_TAILABLE, CursorType.EXHAUST], ids=["", "exhaust"])
def test_every_page_counts_to_the_pattern(gateway, connect, kind):
    users = connect(gateway, maxPoolSize=1).shop.users
    assert len(list(users.find(COUNTRY, batch_size=7, cursor_type=kind))) == 60
    with denied("unmapped"):
        users.find_one({"_id": 7})
    metrics = gateway.metrics()
    assert metrics.rows(pattern="by-country") == metrics.rows() == 60


def test_a_page_fetched_on_another_connection_counts_too(gateway, raw):
    cursor = raw.command({"find": "users", "filter": COUNTRY, "batchSize": 10})["cursor"]
    with Connection(gateway.address) as other:
        rest = other.command({"getMore": Int64(cursor["id"]), "collection": "users"})
    assert len(rest["cursor"]["nextBatch"]) == 50
    assert gateway.metrics().rows(pattern="by-country") == 60


def test_a_cursor_survives_a_restart_of_the_gateway(gateway, raw):
    cursor = raw.command({"find": "users", "filter": COUNTRY, "batchSize": 10})["cursor"]
    gateway.restart()
    with Connection(gateway.address) as other:
        rest = other.command({"getMore": Int64(cursor["id"]), "collection": "users"})
    assert len(rest["cursor"]["nextBatch"]) == 50


def test_a_cursor_can_be_killed(raw):
    cursor = raw.command({"find": "users", "filter": COUNTRY, "batchSize": 10})["cursor"]
    reply = raw.command({"killCursors": "users", "cursors": [Int64(cursor["id"])]})
    assert reply["cursorsKilled"] == [cursor["id"]]


def test_a_tailable_cursor_is_no_scan(client, direct):
    events = client.scratch.create_collection("events", capped=True, size=4096)
    events.insert_one({"_id": 1})
    tail = events.find(cursor_type=CursorType.TAILABLE_AWAIT)
    assert next(tail) == {"_id": 1}
    events.insert_one({"_id": 2})
    assert next(tail) == {"_id": 2}
    with denied("scan"):
        list(events.find())


@pytest.mark.on("replica_set", "mongos")
def test_a_change_stream_matches_its_pattern_however_it_resumes(gateway, client, direct):
    events = client.scratch.create_collection("events")
    with events.watch(max_await_time_ms=50) as changes:
        events.insert_many([{"_id": 1}, {"_id": 2}])
        first = next(changes)
    for options in [{"resume_after": first["_id"]}, {"start_after": first["_id"]}]:
        with events.watch(full_document="updateLookup", **options) as changes:
            assert next(changes)["fullDocument"] == {"_id": 2}
    assert gateway.metrics().rows(pattern="watch-events") >= 3
    with denied("unmapped"):
        client.shop.users.watch()


@pytest.mark.on("replica_set")
def test_databases_and_clusters_can_be_watched(serve, connect, direct):
    client = connect(serve())
    inserts = [{"$match": {"operationType": "insert"}}]
    with client.scratch.watch(inserts) as database, client.watch(inserts) as cluster:
        client.scratch.events.insert_one({"_id": 1})
        assert next(database)["documentKey"] == next(cluster)["documentKey"] == {"_id": 1}
