"""Malformed, oversized and ambiguous messages, and a server that is away."""

import struct
from contextlib import ExitStack

import bson
import pytest
from bson.raw_bson import RawBSONDocument
from pymongo import MongoClient
from pymongo.errors import AutoReconnect, ServerSelectionTimeoutError

from e2e.mongodb import wire
from e2e.mongodb.denials import rule_of
from e2e.mongodb.wire import Connection, body, frame, joined, message, sequence
from launcher.ports import HOST, free_port
from launcher.waiting import wait_until

INSERT = {"insert": "a", "documents": [{"_id": 1}], "$db": "scratch"}
FIND = {"find": "users", "$db": "shop"}
VALID = message(body(INSERT))
ENCODED = bson.encode(INSERT)


def header(length):
    return struct.pack("<iiii", length, 1, 0, wire.OP_MSG)


def deep_filter(depth, key):
    return message(
        body(wire.with_field(FIND, "filter", wire.with_field({}, "a", wire.nested(depth, key))))
    )


MALFORMED = {
    "negative length": header(-1),
    "length below a header": header(8),
    "length past the limit": header(48_000_001),
    "largest length": header(2**31 - 1),
    "no flags": header(16),
    "no sections": message(),
    "HTTP": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "unknown opcode": frame(9999, VALID[16:]),
    "legacy insert": frame(wire.OP_INSERT, bytes(4) + b"scratch.a\0" + bson.encode({"_id": 1})),
    "legacy query": wire.legacy_query({}, "shop.users"),
    "legacy command": wire.legacy_query({"find": "users"}, "shop.$cmd"),
    "unknown required flag": message(body(INSERT), flags=1 << 2),
    "wrong checksum": message(body(INSERT), flags=wire.CHECKSUM)[:-4] + b"oops",
    "two bodies": message(body(INSERT), body(INSERT)),
    "unknown section": message(body(INSERT), b"\x09" + ENCODED),
    "sequence past the end": message(body(INSERT), b"\1" + struct.pack("<i", 999) + b"x\0"),
    "negative sequence": message(body(INSERT), b"\1" + struct.pack("<i", -4)),
    "field and sequence": message(body(INSERT), sequence("documents", [{"_id": 2}])),
    "cut document": message(body(ENCODED[:-5])),
    "unterminated document": message(body(ENCODED[:-1] + b"\1")),
    "unknown BSON type": message(body(ENCODED.replace(b"\x04documents", b"\x42documents"))),
    "empty command": message(body({})),
    "no database": message(body({"insert": "a", "documents": [{"_id": 1}]})),
    "unknown command": message(body({"FIND": "users", "$db": "shop"})),
    "collection is no string": message(body({"find": 7, "$db": "shop"})),
    "filter is no document": message(body({**FIND, "filter": "7"})),
    "two filters": message(body(joined(FIND, {"filter": {"_id": 7}}, {"filter": {}}))),
    "nested 300 deep": deep_filter(300, b"a"),
    "nested 100,000 deep": deep_filter(100_000, b"a"),
    "operators 100,000 deep": deep_filter(100_000, b"$not"),
    "inflates past the limit": wire.compressed(VALID, size=2**31 - 1),
    "inflates to less than it says": wire.compressed(VALID, size=len(VALID)),
    "inflates to more than it says": wire.compressed(frame(wire.OP_MSG, bytes(10**7)), size=100),
    "compressed twice": wire.compressed(wire.compressed(VALID)),
    "unknown compressor": frame(wire.OP_COMPRESSED, struct.pack("<iiB", wire.OP_MSG, 1, 9) + b"x"),
}


def is_refused(address, request):
    with Connection(address) as connection:
        try:
            return connection.ask(request).get("ok") != 1
        except ConnectionError:
            return True


def test_malformed_messages_are_refused_and_nobody_else_notices(gateway, direct):
    with Connection(gateway.address) as bystander:
        for name, request in MALFORMED.items():
            assert is_refused(gateway.address, request), name
            assert bystander.command({"find": "users", "filter": {"_id": 7}})["ok"], name
    assert direct.scratch.list_collection_names() == []


def test_observe_leaves_malformed_messages_to_the_server_and_carries_on(serve, direct):
    gateway = serve(mode="observe")
    with ExitStack() as senders, Connection(gateway.address) as bystander:
        for name, request in MALFORMED.items():
            senders.enter_context(Connection(gateway.address)).send(request)
            assert bystander.command({"find": "users", "filter": {"_id": 7}})["ok"], name
        wait_until(lambda: gateway.metrics().violations(rule="unreadable") > 20, "the count")
    assert gateway.metrics().requests(verdict="denied") == 0


def test_enforce_forwards_nothing_that_it_could_not_read(gateway, direct):
    def received():
        network = direct.admin.command("serverStatus")["network"]
        return network["physicalBytesIn"]

    padded = {"comment": "x" * 1_000_000}
    unreadable = [
        message(body({"selfDestruct": 1, "$db": "shop", **padded})),
        message(body(joined(FIND, {"filter": {"_id": 7}}, {"filter": {}}, padded))),
        message(body({**INSERT, **padded}), body(INSERT)),
        deep_filter(200_000, b"$not"),
    ]
    before = received()
    assert all(is_refused(gateway.address, request) for request in unreadable)
    assert received() - before < 1_000_000
    assert gateway.metrics().violations(rule="unreadable") == len(unreadable)


def test_of_two_pipelines_in_a_lookup_neither_is_trusted(raw):
    # The server would run the second.
    lookup = joined(
        {"from": "reviews", "as": "r", "pipeline": [{"$match": {"productId": 7}}]}, {"pipeline": []}
    )
    pipeline = [{"$match": {"_id": 7}}, {"$lookup": RawBSONDocument(lookup)}]
    reply = raw.command({"aggregate": "users", "pipeline": pipeline, "cursor": {}})
    assert rule_of(reply) in {"unreadable", "scan"}


def test_the_deepest_document_that_the_server_stores_passes(raw, direct):
    document = RawBSONDocument(wire.nested(170))
    assert raw.command({"insert": "a", "documents": [document]}, "scratch")["n"] == 1


def test_a_client_that_stalls_or_leaves_mid_message_holds_up_nobody(gateway, client, direct):
    with Connection(gateway.address) as stalled:
        stalled.send(header(40_000_000) + bytes(1000))
        with Connection(gateway.address) as leaving:
            leaving.send(VALID[:-1])
        assert client.shop.users.find_one({"_id": 7})
    assert direct.scratch.list_collection_names() == []


def test_an_unreachable_upstream_looks_like_a_server_that_is_down(new_gateway):
    nobody = f"{HOST}:{free_port()}"
    gateway = new_gateway().serve(f"mongodb://{nobody}")
    with (
        MongoClient(gateway.address, serverSelectionTimeoutMS=500) as client,
        pytest.raises(ServerSelectionTimeoutError),
    ):
        client.admin.command("ping")

    def complaints():
        return [line for line in gateway.logs() if line["level"] in {"WARN", "ERROR"}]

    wait_until(lambda: nobody in str(complaints()), "the address in the log")
    assert gateway.get("/healthz")


def test_a_server_that_hangs_up_is_seen_to(gateway, connect, failing):
    users = connect(gateway, retryReads=False).shop.users
    with failing("find", closeConnection=True), pytest.raises(AutoReconnect):
        users.find_one({"_id": 7})
    assert users.find_one({"_id": 7})
