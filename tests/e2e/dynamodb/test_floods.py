"""Clients that send more than they read, or never finish, stay within the gateway's caps."""

import select
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from e2e.dynamodb.raw import CHUNKED, Replies, request
from e2e.dynamodb.wire import connect
from e2e.production.sizes import MIB, peak_memory
from launcher.waiting import wait_until

DENIED = b"GET /x HTTP/1.1\r\n\r\n"


def test_chunks_that_never_end_stay_within_the_budget(front):
    gateway, endpoint = front(limits={"buffered_bytes": "96MB", "message_timeout": "1h"})
    before = peak_memory(gateway)
    endless = memoryview(request(CHUNKED, body=f"{MIB:x}\r\n{' ' * MIB}\r\n" * 12))
    with ExitStack() as stack:
        unsent = {stack.enter_context(connect(endpoint)): endless for _ in range(20)}
        while unsent and (writable := select.select([], unsent, [], 1)[1]):
            for client in writable:
                unsent[client] = unsent[client][client.send(unsent[client]) :]
                if not unsent[client]:
                    del unsent[client]
        assert peak_memory(gateway) - before < 48 * MIB


def test_a_flood_behind_a_large_request_is_answered_only_as_fast_as_it_is_read(front):
    gateway, endpoint = front()
    before, count = peak_memory(gateway), 150_000
    large = request(CHUNKED, body=f"{MIB:x}\r\n{' ' * MIB}\r\n0\r\n\r\n")
    with connect(endpoint) as client, ThreadPoolExecutor() as pool:
        sending = pool.submit(client.sendall, large + DENIED * count)
        assert Replies(client).next().status == 400
        answered = 0
        while answered < count:
            # The one brace that ends each denial.
            answered += client.recv(MIB).count(b"}")
        sending.result()
    assert answered == count
    assert peak_memory(gateway) - before < 24 * MIB


def test_a_client_that_never_reads_its_denials_is_cut_off(front):
    gateway, endpoint = front(limits={"message_timeout": "1s"})
    with connect(endpoint) as client, pytest.raises(ConnectionError):
        for _ in range(1000):
            client.sendall(DENIED * 10_000)
    wait_until(lambda: "stalled" in gateway.process.stderr(), "the reason")
