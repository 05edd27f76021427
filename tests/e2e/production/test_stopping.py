"""SIGTERM: not ready, then a drain with a deadline."""

import contextlib
import urllib.error
from signal import SIGTERM

import pytest

from e2e.production.link import Link
from launcher.ports import accepts
from launcher.waiting import wait_until


def terminate(front):
    front.gateway.signal(SIGTERM)
    wait_until(lambda: '"draining"' in front.log(), "the drain")


def connections_cut(front):
    assert front.gateway.process.wait() == 0
    return front.gateway.logs()[-1]["connections_cut"]


def test_it_serves_on_while_not_ready_until_a_second_signal(serve):
    front = serve(limits={"drain_delay": "1h"})
    terminate(front)
    with pytest.raises(urllib.error.HTTPError, match="503"):
        front.gateway.get("/readyz")
    assert front.gateway.get("/healthz")
    wire = front.wire()
    assert wire.ask(wire.read())
    front.gateway.signal(SIGTERM)
    assert connections_cut(front) == 1


def test_requests_under_way_finish_and_idle_connections_close(serve, database, stack):
    link = stack.enter_context(Link(database.address))
    front = serve(via=link.address, limits={"drain_timeout": "1h"})
    idle, waiting, sending = front.wire(), front.wire(), front.wire()
    request = idle.read()
    assert idle.ask(request)
    sending.send(request[:20])
    with link.stalled("replies", lambda: waiting.send(request)):
        terminate(front)
        assert idle.await_close() == b""
        wait_until(lambda: not accepts(front.port), "the listener to close")
    assert waiting.receive()
    assert sending.ask(request[20:])
    assert connections_cut(front) == 0


def test_a_client_that_always_has_requests_in_flight_does_not_hold_it_up(serve):
    front = serve(limits={"drain_timeout": "60s"})
    wire = front.wire()
    in_flight = 16
    wire.send(b"".join(map(wire.read, range(in_flight))))
    terminate(front)
    with contextlib.suppress(ConnectionError):
        for stream in range(in_flight, 1 << 30):
            assert wire.ask(wire.read(stream % 30_000))
    wire.close()
    assert connections_cut(front) == 0


def test_the_drain_has_a_deadline(serve, database, stack):
    link = stack.enter_context(Link(database.address))
    front = serve(via=link.address, limits={"drain_timeout": "200ms"})
    wire = front.wire()
    with link.stalled("replies", lambda: wire.send(wire.read())):
        terminate(front)
        assert connections_cut(front) == 1
