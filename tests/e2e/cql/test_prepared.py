"""Prepared statements are analysed once, and judged each time that they run."""

import struct

from cassandra.policies import ConstantReconnectionPolicy
from cassandra.query import BatchStatement

from e2e.cql import wire
from e2e.cql.denials import denied
from launcher.waiting import wait_until

READ = "SELECT title FROM blog.posts WHERE author = ?"
WRITE = "INSERT INTO blog.posts (author, id) VALUES (?, 1)"

ACCESS_MAP = """
version: 1
patterns:
  posts: { cql: "SELECT * FROM blog.posts WHERE author = ?" }
  publish: { cql: INSERT INTO blog.posts }
  first-bucket: { cql: "SELECT * FROM blog.comments WHERE post_id = ? AND bucket IN (0, 1)" }
"""


def test_a_driver_executes_across_a_restart_of_the_gateway(gateway, connect):
    eager = ConstantReconnectionPolicy(0.1, max_attempts=None)
    session = connect(gateway, reconnection_policy=eager, reprepare_on_up=False)
    statement = session.prepare(READ)
    gateway.restart()
    row = wait_until(lambda: session.execute(statement, ["ann"]).one(), "", tolerate=(Exception,))
    assert row.title == "Hello"
    assert gateway.metrics().requests(pattern="posts", verdict="allowed") == 1


def test_an_id_that_only_the_server_knows_is_unprepared(gateway, dial):
    ids = dial(gateway).log_in().prepare("SELECT * FROM blog.posts")
    gateway.restart()
    raw = dial(gateway).log_in()
    reply = raw.ask(raw.execute(ids))
    assert reply.code == wire.UNPREPARED
    assert reply.body.endswith(ids)


def test_a_batch_with_an_unknown_id_forwards_nothing(raw, direct):
    known, unknown = raw.prepare(WRITE), wire.short_bytes(bytes(16))
    value = struct.pack(">H", 1) + wire.long_bytes("half")
    members = b"".join(b"\x01" + ids + value for ids in (known, unknown))
    reply = raw.ask(raw.envelope(wire.BATCH, b"\x00\x00\x02" + members + raw.parameters()))
    assert (reply.code, reply.body[-18:]) == (wire.UNPREPARED, unknown)
    assert not direct.execute("SELECT * FROM blog.posts WHERE author = 'half'")


def test_an_id_is_good_on_every_connection_and_thread(serve, dial):
    gateway = serve("--threads", "2")
    first, second = dial(gateway).log_in(), dial(gateway).log_in()
    assert b"Hello" in second.ask(second.execute(first.prepare(READ), "ann")).body


def test_a_reload_applies_to_what_is_already_prepared(gateway, session):
    statement = session.prepare(READ)
    assert session.execute(statement, ["ann"]).one()
    gateway.reload("version: 1")
    with denied("unmapped"):
        session.execute(statement, ["ann"])


def test_bound_values_are_held_to_a_patterns_literals(session):
    statement = session.prepare("SELECT * FROM blog.comments WHERE post_id = ? AND bucket IN ?")
    assert len(session.execute(statement, [1, [0, 1]]).all()) == 2
    with denied("unmapped"):
        session.execute(statement, [1, [0, 2]])


def test_named_values_reach_their_markers(raw):
    text = "SELECT * FROM blog.comments WHERE post_id = :post AND bucket IN (:bucket)"
    for bucket, post, verdict in [(0, 7, "allow"), (7, 0, "unmapped")]:
        named = {"bucket": bucket, "post": post}.items()
        values = b"".join(wire.short_bytes(name) + struct.pack(">ii", 4, n) for name, n in named)
        body = wire.long_bytes(text) + struct.pack(">HBH", 1, 0x41, 2) + values
        assert raw.ask(raw.envelope(wire.QUERY, body)).verdict == verdict


def test_one_denied_member_denies_the_whole_batch(session, direct):
    batch = BatchStatement()
    batch.add(session.prepare(WRITE), ["whole"])
    batch.add("DELETE FROM blog.scratch WHERE id = 1")
    with denied("unmapped"):
        session.execute(batch)
    assert not direct.execute("SELECT * FROM blog.posts WHERE author = 'whole'")
