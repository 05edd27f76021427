"""A peer that stalls is cut off. One that is idle, or waits for the database, is not."""

import socket
import time

import pytest

from e2e.production.certificates import Trust
from e2e.production.link import Link
from e2e.production.writers import KEYS
from launcher.ports import HOST

# Long enough for a handshake on a loaded machine.
SHORT = {"handshake_timeout": "2s", "message_timeout": "1s"}


def test_only_clients_that_stall_are_cut_off(serve, database, authority, stack):
    link = stack.enter_context(Link(database.address))
    front, secure = (
        serve(via=link.address, limits=SHORT),
        serve(limits=SHORT, tls=authority.issue().settings),
    )
    idle, waiting, halfway = front.wire(), front.wire(), front.wire()
    request = idle.read()
    assert idle.ask(request)
    with link.stalled("requests", lambda: waiting.send(request)):
        halfway.send(request[:-1])
        for stalled in [halfway, front.dial(), secure.dial(), secure.dial(Trust(authority))]:
            assert stalled.await_close() == b""
    assert waiting.receive()
    assert idle.ask(request)
    assert "stalled in the middle" in front.log()


def test_a_trickle_does_not_keep_a_connection(serve):
    wire = serve(limits=SHORT).wire()
    wire.send(wire.opening(1_000_000))
    with pytest.raises(ConnectionError):
        for _ in range(1000):
            wire.send(b" ")
            time.sleep(0.05)


def test_a_database_that_never_answers_a_handshake_is_given_up(serve, authority):
    with socket.create_server((HOST, 0)) as silent:
        front = serve(
            via=f"{HOST}:{silent.getsockname()[1]}",
            upstream_tls={"ca": str(authority.file)},
            limits={"connect_timeout": "200ms"},
        )
        with pytest.raises((ConnectionError, AssertionError)):
            front.wire()
    assert front.metric("connect_failures_total") > 0
    assert "timed out" in front.log()


@pytest.mark.parametrize("database", ["mongodb"], indirect=True)
def test_a_change_stream_outlasts_every_timeout_and_a_reload(serve):
    front = serve(limits=SHORT)
    driver, key = front.driver(), next(KEYS)
    with driver.counts.watch(max_await_time_ms=2500) as changes:
        for _ in range(2):
            assert changes.try_next() is None
        front.gateway.reload()
        driver.add_one(key)
        assert next(changes)["documentKey"] == {"_id": key}
    assert "closed a connection" not in front.log()
