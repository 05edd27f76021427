"""Uncommon but valid ways to speak, and what a denial does to the connection."""

from collections import Counter

import pytest
from pymongo import WriteConcern, monitoring

from e2e.mongodb import wire
from e2e.mongodb.denials import denied, rule_of
from e2e.mongodb.wire import body, message, sequence

BY_ID = {"find": "users", "filter": {"_id": 7}, "$db": "shop"}
INDEXED = {"find": "users", "filter": {"email": "user7@example.com"}, "$db": "shop"}
SCAN = {"find": "users", "filter": {"name": "User 7"}, "$db": "shop"}


def ids(reply):
    return [row["_id"] for row in reply["cursor"]["firstBatch"]]


def test_a_document_sequence_before_the_body_is_read(raw, direct):
    def send(name, field, statement):
        return raw.ask(message(sequence(field, [statement]), body({name: "a", "$db": "scratch"})))

    assert send("insert", "documents", {"_id": 1, "n": 1})["n"] == 1
    assert rule_of(send("delete", "deletes", {"q": {"n": 1}, "limit": 0})) == "scan"
    assert send("update", "updates", {"q": {"_id": 1}, "u": {"$inc": {"n": 1}}})["n"] == 1
    assert list(direct.scratch.a.find()) == [{"_id": 1, "n": 2}]


def test_a_sequence_cannot_stand_in_for_a_filter(raw):
    # The server ignores it, and would return every user.
    request = message(body({"find": "users", "$db": "shop"}), sequence("filter", [{"_id": 7}]))
    assert rule_of(raw.ask(request)) == "unreadable"


@pytest.mark.parametrize("compression", [{}, {"compressors": "zstd"}], ids=["plain", "zstd"])
def test_forty_megabytes_go_in_and_come_out(gateway, connect, direct, compression):
    blobs = connect(gateway, **compression).scratch.blobs
    documents = [{"_id": n, "blob": bytes([n]) * 1_000_000} for n in range(40)]
    blobs.insert_many(documents)
    assert list(blobs.find({"_id": {"$in": list(range(40))}})) == documents


def test_checksummed_requests_are_judged_and_answered(raw):
    assert ids(raw.ask(message(body(INDEXED), flags=wire.CHECKSUM))) == [7]
    assert rule_of(raw.ask(message(body(SCAN), flags=wire.CHECKSUM))) == "scan"


@pytest.mark.parametrize("compressor", ["snappy", "zlib", "zstd"])
def test_compressed_traffic_is_judged_and_metered(gateway, connect, direct, compressor):
    def inflated():
        counters = direct.admin.command("serverStatus")["network"]["compression"]
        return counters[compressor]["decompressor"]["bytesOut"]

    before = inflated()
    users = connect(gateway, compressors=compressor).shop.users
    assert len(list(users.find({"country": "C7"}, batch_size=25))) == 60
    with denied("scan"):
        users.find_one({"name": "User 7"})
    with denied("server-js"):
        users.find_one({"$where": "true"})
    assert inflated() > before
    assert gateway.metrics().rows() == 60


def test_compression_that_was_never_negotiated_is_judged(raw):
    assert rule_of(raw.ask(wire.compressed(message(body(SCAN))))) == "scan"
    assert ids(raw.ask(wire.compressed(message(body(INDEXED))))) == [7]


def test_requests_sent_together_are_answered_in_order(raw):
    requests = [BY_ID, SCAN, INDEXED, SCAN, BY_ID]
    raw.send(b"".join(message(body(r), request_id=n) for n, r in enumerate(requests)))
    replies = [raw.receive() for _ in requests]
    assert [reply.response_to for reply in replies] == [0, 1, 2, 3, 4]
    assert [rule_of(reply.document) for reply in replies] == [None, "scan", None, "scan", None]


def test_a_request_may_arrive_a_byte_at_a_time(raw):
    for byte in message(body(INDEXED)):
        raw.send(bytes([byte]))
    assert ids(raw.receive().document) == [7]


@pytest.mark.parametrize(("query", "rule"), [({}, "destructive"), ({"n": 1}, "scan")])
def test_a_denied_unacknowledged_write_gets_no_reply(raw, gateway, direct, query, rule):
    direct.scratch.a.insert_one({"n": 1})
    delete = {"delete": "a", "deletes": [{"q": query, "limit": 0}], "writeConcern": {"w": 0}}
    raw.send(message(body({**delete, "$db": "scratch"}), flags=wire.MORE_TO_COME, request_id=1))
    raw.send(message(body(BY_ID), request_id=2))
    assert raw.receive().response_to == 2
    assert direct.scratch.a.count_documents({}) == 1
    assert gateway.metrics().violations(rule=rule) == 1


def test_allowed_unacknowledged_writes_arrive(gateway, connect, direct):
    counters = connect(gateway, maxPoolSize=1).scratch.counters
    unacknowledged = counters.with_options(write_concern=WriteConcern(w=0))
    unacknowledged.insert_one({"_id": 1, "n": 0})
    for _ in range(10):
        unacknowledged.update_one({"_id": 1}, {"$inc": {"n": 1}})
    assert counters.find_one({"_id": 1})["n"] == 10


class Commands(monitoring.CommandListener):
    def __init__(self):
        self.sent = Counter()
        self.connections = set()

    def started(self, event):
        self.sent[event.command_name] += 1
        self.connections.add(event.server_connection_id)

    def succeeded(self, event):
        pass

    def failed(self, event):
        pass


@pytest.mark.on("replica_set")
def test_a_hundred_denials_cause_no_retry_and_no_pool_reset(gateway, connect):
    commands = Commands()
    users = connect(gateway, event_listeners=[commands]).shop.users
    for _ in range(50):
        with denied("scan"):
            users.find_one({"name": "User 7"})
        with denied("scan"):
            users.update_one({"name": "User 7"}, {"$set": {"age": 1}})
    assert users.find_one({"_id": 7})["name"] == "User 7"
    assert (commands.sent["find"], commands.sent["update"]) == (51, 50)
    # A reset would have replaced the pool's one connection.
    assert len(commands.connections) == 1
