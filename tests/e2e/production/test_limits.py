"""Memory, connections and descriptors stay within their caps, and other clients are served."""

import resource
import select
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from e2e.production.certificates import Trust
from e2e.production.sizes import KIB, MIB, descriptors, memory, peak_memory, scaled
from launcher.waiting import wait_until

CAP = scaled(32, 512) * MIB
PATIENT = {"buffered_bytes": CAP, "message_timeout": "1h"}


def compare_p99(serve, burdened, trust=None):
    """A good client is served. At full size, also how well: against a calm gateway, by turns."""
    tls = {"tls": burdened.door["tls"]} if trust else {}
    wires = {serve(**tls).wire(trust): [], burdened.wire(trust): []}
    for _ in range(scaled(10, 300)):
        for wire, times in wires.items():
            request, start = wire.read(), time.perf_counter()
            assert wire.ask(request)
            times.append(time.perf_counter() - start)
    calm, loaded = (statistics.quantiles(times, n=100)[98] for times in wires.values())
    return f"p99 {loaded / calm:.2f}x of {calm * 1000:.2f} ms"


@pytest.mark.parametrize("is_secure", [False, True])
def test_idle_connections_are_small(serve, authority, is_secure, monkeypatch):
    # What each thread keeps would weigh on so few connections.
    monkeypatch.setenv("SHAPEGATE_THREADS", "1")
    # Each takes two descriptors, and mongod takes clients up to two fifths of its limit.
    count = min(scaled(200, 10_000), resource.getrlimit(resource.RLIMIT_NOFILE)[1] * 2 // 5 - 100)
    count = scaled(100, 1000) if is_secure else count
    front = serve(tls=authority.issue().settings) if is_secure else serve()

    trust = Trust(authority) if is_secure else None

    def use(wire):
        assert wire.ask(wire.read())
        return wire

    use(front.wire(trust))
    before = memory(front.gateway)
    with ThreadPoolExecutor(8) as pool:
        wires = list(pool.map(lambda _: use(front.wire(trust)), range(count)))
        each = (memory(front.gateway) - before) / count
        print(f"{count} idle: {each / KIB:.1f} KiB each, {compare_p99(serve, front, trust)}")
    # One that gave its buffers back loses nothing, wherever a request is split.
    for split, wire in enumerate(wires[-10:], 1):
        second = wire.read(1)
        split = split * len(second) // 11
        assert wire.ask(wire.read() + second[:split])
        assert wire.ask(second[split:])
    assert each <= (32 if is_secure else 16) * KIB


def test_distinct_shapes_leave_memory_bounded(serve):
    count, batch = scaled(2000, 1_000_000), 100
    front = serve(limits={"shapes": scaled(100, 10_000)})
    wire = front.wire()
    assert wire.ask(wire.read())
    for first in range(1, count, batch):
        wire.send(b"".join(wire.shape(first + stream, stream) for stream in range(batch)))
        assert sum(wire.receive() for _ in range(batch)) == 0
    metrics = front.gateway.metrics()
    assert metrics.requests(verdict="denied") == count
    assert len(metrics.samples("shapegate_rows_total")) < scaled(110, 510)
    print(f"{count} shapes: {peak_memory(front.gateway) // MIB} MiB, {compare_p99(serve, front)}")
    assert peak_memory(front.gateway) < 128 * MIB


def test_stalled_readers_stay_within_the_cap(serve):
    front = serve(limits=PATIENT)
    readers = [front.wire() for _ in range(scaled(12, 50))]
    before = peak_memory(front.gateway)
    for reader in readers:
        reader.send(reader.large_read())
    sockets = [reader.socket for reader in readers]
    wait_until(lambda: select.select(sockets, [], [], 0)[0], "a reply to begin")
    time.sleep(scaled(0.5, 15))
    latency = compare_p99(serve, front)

    # None is lost, in whatever order they are let through.
    while sockets:
        for socket in select.select(sockets, [], [], 120)[0]:
            assert next(reader for reader in readers if reader.socket is socket).receive()
            sockets.remove(socket)
    print(f"{len(readers)} stalled readers: {peak_memory(front.gateway) // MIB} MiB, {latency}")
    assert peak_memory(front.gateway) - before <= CAP


def test_senders_of_half_a_message_stay_within_the_cap(serve):
    front = serve(limits=PATIENT)
    senders = [front.wire() for _ in range(scaled(30, 200))]
    length = scaled(6_000_000, senders[0].LARGEST)
    half = memoryview(senders[0].opening(length) + bytes(length // 2))
    before = peak_memory(front.gateway)
    unsent = {sender.socket: half for sender in senders}
    while unsent and (writable := select.select([], unsent, [], 0.5)[1]):
        for socket in writable:
            unsent[socket] = unsent[socket][socket.send(unsent[socket]) :]
            if not unsent[socket]:
                del unsent[socket]
    wait_until(lambda: front.metric("buffered_bytes") >= length, "memory to be reserved")
    latency = compare_p99(serve, front)
    print(f"{len(senders)} half senders: {peak_memory(front.gateway) // MIB} MiB, {latency}")

    for sender in senders:
        sender.close()
    wait_until(lambda: front.metric("connections") == 1, "the senders to be gone")
    assert front.metric("buffered_bytes") == 0
    assert peak_memory(front.gateway) - before <= CAP


def test_bombs_huge_lengths_and_deep_nesting_are_refused_at_once(serve):
    front = serve(limits=PATIENT)
    bystander = front.wire()
    before = peak_memory(front.gateway)
    for monster in bystander.monsters():
        assert front.wire().is_refused(monster)
        assert bystander.ask(bystander.read())
    print(f"monsters: {peak_memory(front.gateway) // MIB} MiB")
    assert peak_memory(front.gateway) - before < 64 * MIB


def test_clients_past_the_cap_are_turned_away(serve):
    front = serve(limits={"connections": 3})
    admitted = [front.wire() for _ in range(3)]
    assert front.dial().await_close() == b""
    assert front.metric("connections_refused_total") == 1
    admitted.pop().close()
    assert wait_until(front.wire, "a free place", tolerate=(ConnectionError,))


def test_running_out_of_descriptors_harms_only_newcomers(serve):
    front = serve(limits={"handshake_timeout": "1h"})
    early = front.wire()
    usual = descriptors(front.gateway)
    resource.prlimit(front.gateway.process.pid, resource.RLIMIT_NOFILE, (100, 100))
    crowd = []
    for _ in range(150):
        # The reset of one that is turned away can come before `connect` has returned.
        with suppress(ConnectionResetError):
            crowd.append(front.dial())
    wait_until(lambda: "limit of 100 open files" in front.log(), "the limit")

    assert early.ask(early.read())
    assert front.gateway.get("/healthz")
    front.gateway.reload()
    for wire in crowd:
        wire.close()
    wait_until(lambda: descriptors(front.gateway) <= usual + 2, "descriptors to be given back")
    assert wait_until(front.wire, "a newcomer", tolerate=(ConnectionError,))
