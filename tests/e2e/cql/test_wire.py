"""Framing, negotiation and pipelining, with the faults that other proxies have shipped."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from cassandra.query import SimpleStatement

from e2e.cql import wire
from e2e.cql.wire import DIALECTS, Connection, long_bytes, short_bytes

READ = "SELECT title FROM blog.posts WHERE author = 'ann'"
SCAN = "SELECT title FROM blog.posts"
STORE = "INSERT INTO blog.posts (author, id, body) VALUES (?, 1, ?)"
FETCH = "SELECT body FROM blog.posts WHERE author = ?"

dialects = pytest.mark.parametrize("dialect", DIALECTS, ids=str)


@dialects
def test_replies_are_those_of_the_server(cassandra, gateway, dial, dialect):
    texts = [READ, "SELECT * FROM blog.users WHERE id IN ()", "SELECT x FROM blog.gone WHERE x = 1"]
    through = dial(gateway, *dialect).log_in()
    with Connection(cassandra.nodes[0].host, cassandra.port, *dialect) as direct:
        direct.log_in()
        for text in texts:
            assert through.ask(through.query(text)) == direct.ask(direct.query(text))


@dialects
def test_one_denial_among_fifty_leaves_the_others_alone(gateway, dial, dialect):
    raw = dial(gateway, *dialect).log_in()
    # The first round also waits for the probe.
    for _ in range(2):
        queries = [raw.query(SCAN if n == 25 else READ, stream=n) for n in range(50)]
        replies = raw.ask_all(*queries)
        assert replies.pop(25).verdict == "scan"
        assert len(replies) == 49
        assert all(b"Hello" in reply.body for reply in replies.values())


def test_thousands_of_pipelined_denials_are_all_answered(raw):
    replies = raw.ask_all(*(raw.query("TRUNCATE a.b", stream=n) for n in range(3000)))
    assert [reply.verdict for reply in replies.values()] == ["destructive"] * 3000


@dialects
@pytest.mark.parametrize("prepared", [False, True], ids=["plain", "prepared"])
def test_use_between_pipelined_reads_picks_the_right_keyspace(
    gateway, dial, twins, dialect, prepared
):
    raw = dial(gateway, *dialect).log_in()
    ids = {name: raw.prepare(f"USE {name}") for name in twins}
    requests, expected = [], {}
    for name in twins * 5:
        stream = len(requests)
        use = raw.execute(ids[name], stream=stream)
        requests.append(use if prepared else raw.query(f"USE {name}", stream=stream))
        for column in ("a", "b", "a", "b"):
            expected[len(requests)] = name if name == f"by_{column}" else "scan"
            text = f"SELECT home FROM twin WHERE {column} = 1"
            requests.append(raw.query(text, stream=len(requests)))
    replies = raw.ask_all(*requests)

    def outcome(reply):
        return reply.body[-4:].decode() if reply.verdict == "allow" else reply.verdict

    assert len(replies) == len(requests)
    assert {stream: outcome(replies[stream]) for stream in expected} == expected


def test_a_failed_use_and_a_requests_own_keyspace_change_nothing(gateway, dial, twins):
    raw = dial(gateway, 5).log_in()
    by_a = "SELECT home FROM twin WHERE a = 1"
    assert raw.ask(raw.query("USE by_a")).verdict == "allow"
    assert raw.ask(raw.query("USE nowhere")).code == wire.INVALID
    assert raw.ask(raw.query(by_a, keyspace="by_b")).verdict == "scan"
    ids = raw.prepare(by_a)
    assert raw.ask(raw.query("USE by_b")).verdict == "allow"
    assert raw.ask(raw.execute(ids)).body.endswith(b"by_a")


@pytest.fixture(scope="module")
def twins(direct):
    """Two keyspaces whose table `twin` has another key, and an index that lets a scan run."""
    for key, other in ("ab", "ba"):
        name = f"by_{key}"
        replication = {"class": "SimpleStrategy", "replication_factor": 1}
        direct.execute(f"CREATE KEYSPACE {name} WITH replication = {replication}")
        direct.execute(f"CREATE TABLE {name}.twin ({key} int PRIMARY KEY, {other} int, home text)")
        direct.execute(f"CREATE INDEX ON {name}.twin ({other})")
        direct.execute(f"INSERT INTO {name}.twin (a, b, home) VALUES (1, 1, '{name}')")
    return ["by_a", "by_b"]


@dialects
@pytest.mark.parametrize("body", [bytes(1 << 20), os.urandom(1 << 19).hex().encode()], ids=len)
def test_a_megabyte_passes_both_ways(gateway, dial, dialect, body):
    raw = dial(gateway, *dialect).log_in()
    assert raw.ask(raw.query(STORE, "large", body)).verdict == "allow"
    reads = [raw.query(FETCH, "large", stream=n) for n in range(3)]
    replies = raw.ask_all(*reads, raw.query(SCAN, stream=3))
    assert replies.pop(3).verdict == "scan"
    assert all(reply.body.endswith(body) for reply in replies.values())
    assert gateway.metrics().rows() == 4


@pytest.mark.parametrize("version", [0x42, 0x41, 6, 2, 1, 0x84])
def test_the_error_for_an_unsupported_version_arrives_before_the_close(gateway, dial, version):
    raw = dial(gateway)
    stream = b"\x07" if version < 3 else b"\x00\x07"
    raw.socket.sendall(bytes([version, 0]) + stream + b"\x05" + bytes(4) + bytes(100_000))
    reply = raw.receive()
    assert (reply.stream, reply.code) == (7, wire.PROTOCOL_ERROR)
    assert reply.verdict.startswith(f"Invalid or unsupported protocol version ({version})")
    assert raw.is_closed()


def test_a_driver_settles_on_version_5(session):
    assert session.cluster.protocol_version == 5


def test_only_versions_that_the_gateway_reads_are_offered(gateway, dial):
    raw = dial(gateway)
    offer = raw.ask(raw.envelope(wire.OPTIONS)).body
    assert b"5/v5" in offer
    assert b"v6" not in offer


@pytest.mark.parametrize(
    ("compression", "flags", "length", "body"),
    [
        (None, 0, 2**31 - 1, b""),
        (None, 0, -1, b""),
        ("lz4", wire.COMPRESSED, 8, struct.pack(">i", 2**31 - 1) + bytes(4)),
        ("lz4", wire.COMPRESSED, 8, struct.pack(">i", 100) + b"\xff" * 4),
        ("snappy", wire.COMPRESSED, 8, b"\xff\xff\xff\xff\x07" + bytes(3)),
    ],
)
def test_a_frame_with_a_false_size_is_refused(gateway, dial, compression, flags, length, body):
    raw = dial(gateway, 4, compression).log_in()
    raw.socket.sendall(struct.pack(">BBhBi", 4, flags, 9, wire.QUERY, length) + body)
    reply = raw.receive()
    assert (reply.stream, reply.code) == (9, wire.PROTOCOL_ERROR)
    assert raw.is_closed()
    assert gateway.metrics().violations(rule="unreadable") == 1


def test_a_spanning_envelope_that_declares_2_gb_is_refused_at_its_first_segment(gateway, dial):
    raw = dial(gateway, 5).log_in()
    envelope = struct.pack(">BBhBi", 5, 0, 9, wire.QUERY, 2**31 - 1) + bytes(140_000)
    raw.socket.sendall(raw.frame(envelope)[:135_000])
    assert "declares 2147483647 bytes" in raw.receive().verdict


@pytest.mark.parametrize("damaged", [1, 20], ids=["header", "payload"])
def test_a_segment_with_a_wrong_checksum_is_refused(gateway, dial, damaged):
    raw = dial(gateway, 5).log_in()
    segment = bytearray(raw.frame(raw.query(READ)))
    segment[damaged] ^= 1
    raw.socket.sendall(segment)
    assert "wrong checksum" in raw.receive().verdict
    assert raw.is_closed()


def test_what_cannot_be_read_gets_the_protocols_error_on_a_connection_that_goes_on(raw):
    replies = raw.ask_all(
        raw.query("SELECT * FROM blog.posts WHERE author = 'ann", stream=1),
        raw.query(b"SELECT * FROM blog.posts WHERE author = \xff", stream=2),
        raw.envelope(wire.PREPARE, long_bytes("SELEC 1"), stream=3),
        raw.envelope(wire.QUERY, long_bytes(READ)[:-1], stream=4),
        raw.envelope(0x7F, stream=5),
    )
    assert {reply.verdict for reply in replies.values()} == {"unreadable"}
    codes = [replies[stream].code for stream in range(1, 6)]
    assert codes == [wire.SYNTAX_ERROR] * 3 + [wire.PROTOCOL_ERROR] * 2
    assert b"expected the end of this string at byte 40" in replies[1].body
    assert raw.ask(raw.query(READ)).verdict == "allow"


def test_a_custom_payload_hides_nothing(raw):
    payload = struct.pack(">H", 1) + short_bytes("decoy") + long_bytes(READ)
    for text, verdict in [(READ, "allow"), (SCAN, "scan")]:
        body = payload + long_bytes(text) + raw.parameters()
        assert raw.ask(raw.envelope(wire.QUERY, body, flags=wire.CUSTOM_PAYLOAD)).verdict == verdict


def test_a_trace_can_be_read_but_not_those_of_others(session, raw):
    result = session.execute(SimpleStatement(READ), trace=True)
    assert result.one().title == "Hello"
    assert result.get_query_trace(max_wait_sec=60).events
    assert raw.ask(raw.query("SELECT * FROM system_traces.sessions")).verdict == "scan"


def test_a_wrong_password_gets_the_servers_error_and_no_further(gateway, dial):
    raw = dial(gateway).start()
    assert "password are incorrect" in raw.ask(raw.login("wrong")).verdict
    assert raw.ask(raw.query(READ)).code == wire.PROTOCOL_ERROR


def test_a_stranger_gets_nothing_large_inflated(gateway, dial):
    raw = dial(gateway, 4, "lz4").start()
    assert "the limit is 262144" in raw.ask(raw.login("x" * 1_000_000)).verdict


def test_a_request_sent_with_the_login_is_judged_after_it(gateway, dial):
    raw = dial(gateway, 5).start()
    replies = raw.ask_all(raw.login(), raw.query(SCAN, stream=1), raw.query(READ, stream=2))
    assert [replies[stream].verdict for stream in range(3)] == ["allow", "scan", "allow"]


def test_500_logins_at_once_all_finish_on_one_thread(serve, dial):
    gateway = serve("--threads", "1")
    connections = [dial(gateway, 4 + n % 2) for n in range(501)]

    def log_in_and_read(raw):
        return raw.log_in().ask(raw.query(READ)).verdict

    # The probe must not have to beat its deadline against 500 password checks.
    assert log_in_and_read(connections.pop()) == "allow"
    with ThreadPoolExecutor(len(connections)) as pool:
        assert set(pool.map(log_in_and_read, connections)) == {"allow"}
