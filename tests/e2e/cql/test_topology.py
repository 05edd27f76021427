"""No driver learns a node's real address, and nodes that come and go are followed."""

import socket
import struct
from signal import SIGTERM

import pytest
from cassandra.policies import ConstantReconnectionPolicy

from e2e.cql import wire
from e2e.cql.connections import nodes_reached
from e2e.cql.wire import DIALECTS, Connection
from launcher.ports import HOST
from launcher.waiting import wait_until

ONE_NODE = ("--advertise", HOST)

SPELLINGS = [
    "SELECT * FROM system.peers",
    "SELECT * FROM system.peers_v2",
    "SELECT * FROM system.local",
    'select * FROM "system" /* . */ . "peers";',
    "SELECT * FROM PEERS",
    "SELECT peer AS rack, rpc_address AS tokens, rack AS peer FROM system.peers",
    "SELECT DISTINCT peer FROM system.peers LIMIT 5",
    "SELECT listen_address AS a, now() FROM system.local WHERE key = 'local'",
    "SELECT native_address FROM system.peers_v2 WHERE rack = 'rack1' ALLOW FILTERING",
]


@pytest.fixture
def serve(ring, new_gateway):
    return lambda *flags: new_gateway().serve(ring.upstream, *flags, access_map="version: 1")


def reveals(reply, ring):
    return any(socket.inet_aton(node.host) in reply.body for node in ring.nodes)


def register(raw):
    kinds = [wire.short_bytes(kind) for kind in ("STATUS_CHANGE", "TOPOLOGY_CHANGE")]
    raw.ask(raw.envelope(wire.REGISTER, struct.pack(">H", len(kinds)) + b"".join(kinds)))
    return raw


@pytest.mark.parametrize("flags", [(), ONE_NODE], ids=["per-node", "one-node"])
def test_no_spelling_of_a_read_of_the_nodes_leaks_an_address(ring, serve, dial, flags):
    with Connection(ring.nodes[0].host, ring.port) as direct:
        direct.log_in().ask(direct.query("USE system"))
        assert all(reveals(direct.ask(direct.query(text)), ring) for text in SPELLINGS)

    gateway = serve(*flags)
    for dialect in DIALECTS:
        raw = dial(gateway, *dialect).log_in()
        raw.ask(raw.query("USE system"))
        for text in SPELLINGS:
            ids = raw.prepare(text)
            for request in raw.query(text), raw.execute(ids), raw.execute(ids, skip_metadata=True):
                reply = raw.ask(request)
                assert reply.verdict == "allow"
                assert not reveals(reply, ring), text


def test_using_timeout_is_left_to_the_server_and_leaks_nothing(ring, serve, dial):
    """Only ScyllaDB has the clause. The session's own tests rewrite its answer."""
    raw = dial(serve()).log_in()
    reply = raw.ask(raw.query("SELECT * FROM system.peers USING TIMEOUT 500ms"))
    assert reply.code == wire.SYNTAX_ERROR
    assert "shapegate" not in reply.verdict


@pytest.mark.parametrize("selection", ["JSON *", "JSON peer", "toJson(peer)", "cast(peer AS text)"])
def test_an_address_that_could_not_be_replaced_is_denied(serve, dial, selection):
    raw = dial(serve()).log_in()
    assert raw.ask(raw.query(f"SELECT {selection} FROM system.peers")).verdict == "unreadable"


def test_each_address_leads_to_its_own_node_and_can_be_looked_up(serve, connect, clients):
    gateway = serve()
    session = connect(gateway)
    lookup = session.prepare("SELECT host_id FROM system.peers_v2 WHERE peer = ?")
    host = next(it for it in session.cluster.metadata.all_hosts() if it.address == HOST)
    peer = session.execute("SELECT * FROM system.peers_v2", host=host).one()
    assert peer.native_port == gateway.port
    assert session.execute(lookup, [peer.peer], host=host).one().host_id == peer.host_id

    raw = clients.enter_context(Connection(peer.native_address, peer.native_port)).log_in()
    assert raw.ask(raw.query("SELECT host_id FROM system.local")).body.endswith(peer.host_id.bytes)


def test_a_node_that_the_url_does_not_name_is_discovered(ring, new_gateway, connect):
    gateway = new_gateway().serve(f"cql://{ring.nodes[0].host}:{ring.port}")
    assert len(connect(gateway).cluster.metadata.all_hosts()) == 2
    assert nodes_reached(ring, gateway) == {node.host for node in ring.nodes}


def test_the_one_node_is_the_same_on_every_connection_and_spreads_them(ring, serve, dial):
    gateway = serve(*ONE_NODE)
    connections = [dial(gateway).log_in() for _ in range(2)]
    identity = "SELECT host_id, rpc_address, rpc_port FROM system.local"
    first, second = (raw.ask(raw.query(identity)).body for raw in connections)
    assert first == second
    assert first.endswith(socket.inet_aton(HOST) + struct.pack(">ii", 4, gateway.port))
    assert nodes_reached(ring, gateway) == {node.host for node in ring.nodes}


def test_a_node_that_stops_and_returns_is_followed(ring, serve, dial, connect):
    per_node, one_node = serve(), serve(*ONE_NODE)
    events, silence = (register(dial(it).log_in()) for it in (per_node, one_node))
    eager = ConstantReconnectionPolicy(0.2, max_attempts=None)
    session = connect(per_node, reconnection_policy=eager)
    host = next(it for it in session.cluster.metadata.all_hosts() if it.address != HOST)
    door = socket.inet_aton(host.address) + struct.pack(">i", per_node.port)

    def await_event(change):
        while change not in (event := events.receive()).body:
            assert not reveals(event, ring)
        assert event.body.endswith(door)

    ring.nodes[1].process.stop(SIGTERM)
    try:
        await_event(b"DOWN")
        wait_until(lambda: host.is_up is False, "the driver to notice")
        assert session.execute("SELECT key FROM system.local").one()
        for _ in range(3):
            dial(one_node).log_in()
    finally:
        ring.nodes[1].start()
        ring.nodes[1].await_listening()
        ring.await_agreement()
    await_event(b"UP")

    def answers():
        return session.execute("SELECT host_id FROM system.local", host=host).one()

    assert wait_until(answers, "the node to return", tolerate=(Exception,)).host_id == host.host_id
    assert silence.ask(silence.envelope(wire.OPTIONS)).opcode == wire.SUPPORTED
