"""An upstream that closes, throttles or stalls, and clients that stall or leave."""

import json
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from signal import SIGTERM

import pytest
from botocore.exceptions import ReadTimeoutError

from e2e.dynamodb.denials import fails_with
from e2e.dynamodb.tables import fill, item, values
from e2e.dynamodb.wire import Connection, Exchange, connect, stub
from launcher.dynamodb import Endpoint
from launcher.ports import HOST, accepts, free_port
from launcher.waiting import wait_until

ERRORS = "shapegate_upstream_errors_total"
GET = {"TableName": "shop", "Key": item("P", "1")}
ADD = GET | {"UpdateExpression": "ADD visits :one", **values(one=1)}


def cut_the_reply_short(request):
    request.answer(b'{"Attributes":', content_length=100)
    request.hang_up()


@pytest.mark.parametrize("fault", [Exchange.hang_up, cut_the_reply_short])
def test_an_upstream_that_closes_after_reading_an_update_does_not_get_it_twice(front, fault):
    def behave(request):
        return fault(request) if b"ADD" in request.body else request.answer()

    with stub(behave) as (upstream, seen):
        gateway, endpoint = front(upstream=upstream)
        with Connection(endpoint) as connection:
            # The first update finds no pooled connection, and the second does.
            statuses = [
                connection.call(*request)[0]
                for request in [("UpdateItem", ADD), ("GetItem", GET)] * 2
            ]
    assert statuses == [503, 200, 503, 200]
    assert len(seen) == 4
    assert seen[2].client_address == seen[1].client_address
    assert gateway.metrics().total(ERRORS, **{"class": "unavailable"}) == 2


def test_an_upstream_that_closes_idle_connections_causes_no_error(front):
    with stub() as (upstream, seen), Connection(front(upstream=upstream)[1]) as connection:
        for _ in range(20):
            assert connection.call("UpdateItem", ADD)[0] == 200
            seen[-1].hang_up()
    assert len(seen) == 20


def test_an_upstream_s_connection_close_does_not_close_the_client_s(front):
    with stub(lambda request: request.answer(connection="close")) as (upstream, seen):
        _, endpoint = front(upstream=upstream)
        with Connection(endpoint) as connection:
            assert [connection.call("GetItem", GET)[0] for _ in range(5)] == [200] * 5
    assert len(seen) == 5


def test_an_upstream_that_is_down_gives_a_503_which_the_sdk_retries(front):
    _, endpoint = front(upstream=Endpoint(f"{HOST}:{free_port()}"))
    with fails_with("ServiceUnavailableException") as raised:
        endpoint.client(retries={"mode": "legacy", "total_max_attempts": 2}).get_item(**GET)
    metadata = raised.value.response["ResponseMetadata"]
    assert (metadata["HTTPStatusCode"], metadata["RetryAttempts"]) == (503, 1)


def test_a_throttle_is_counted_and_costs_nothing(front):
    exception = "ProvisionedThroughputExceededException"
    error = json.dumps({"__type": f"com.amazonaws.dynamodb.v20120810#{exception}"}).encode()
    with stub(lambda request: request.answer(error, 400)) as (upstream, _):
        gateway, endpoint = front(upstream=upstream)
        with fails_with(exception):
            endpoint.client().get_item(**GET)
    metrics = gateway.metrics()
    assert metrics.total(ERRORS) == metrics.total(ERRORS, **{"class": "throttled"}) == 1
    assert metrics.total("shapegate_capacity_units_total") == 0


def test_a_reply_that_nobody_waits_for_reaches_no_other_client(front):
    def behave(request):
        if b"ADD" in request.body:
            # Only the gateway closing this connection ends the wait.
            request.rfile.read()
        else:
            request.answer(b'{"Item":{}}')

    with stub(behave) as (upstream, _):
        gateway, endpoint = front(upstream=upstream)
        with pytest.raises(ReadTimeoutError):
            endpoint.client(read_timeout=0.2).update_item(**ADD)
        wait_until(lambda: gateway.metrics().total(ERRORS, **{"class": "timeout"}), "the count")
        assert endpoint.client().get_item(**GET)["Item"] == {}


def test_a_write_that_its_client_gave_up_is_not_sent_later(front):
    # With its queue full, the server leaves the gateway's connection half made.
    with (
        socket.create_server((HOST, 0), backlog=0) as server,
        socket.create_connection(server.getsockname()),
    ):
        upstream = Endpoint(f"{HOST}:{server.getsockname()[1]}")
        gateway, endpoint = front(upstream=upstream, limits={"connect_timeout": "1h"})
        with pytest.raises(ReadTimeoutError):
            endpoint.client(read_timeout=0.2).update_item(**ADD)
        wait_until(lambda: gateway.metrics().total(ERRORS, **{"class": "timeout"}), "the count")
        server.accept()[0].close()
        # Long enough for the kernel to try again, had the gateway not given up.
        assert select.select([server], [], [], 3)[0] == []


def test_a_reply_that_stalls_halfway_is_cut_off_and_counted(front):
    with stub(lambda request: request.answer(b"{", content_length=100)) as (upstream, _):
        gateway, endpoint = front(upstream=upstream, limits={"message_timeout": "1s"})
        with Connection(endpoint) as connection, pytest.raises(ConnectionError):
            connection.call("GetItem", GET)
    assert gateway.metrics().total(ERRORS, **{"class": "unavailable"}) == 1


def test_clients_that_share_a_pool_each_get_their_own_replies(shop, front):
    items = [item("P", str(n), text="x" * (n * 1500)) for n in range(80)]
    fill(shop, items)
    client = front()[1].client(max_pool_connections=8)

    def get(n):
        return client.get_item(TableName="shop", Key=item("P", str(n)))["Item"]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(get, range(80))) == items


def test_a_half_sent_request_is_cut_off_and_an_idle_connection_is_not(shop, front):
    _, endpoint = front(limits={"message_timeout": "2s"})
    with Connection(endpoint) as idle, connect(endpoint) as head, connect(endpoint) as body:
        idle.call("GetItem", GET)
        head.sendall(b"POST / HTTP/1.1\r\nHost")
        body.sendall(b"POST / HTTP/1.1\r\nContent-Length: 10\r\n\r\n{")
        assert head.recv(1) == body.recv(1) == b""
        assert idle.call("GetItem", GET)[0] == 200


def test_draining_finishes_the_request_under_way_and_closes_idle_connections(front):
    release = threading.Event()
    with stub(lambda request: release.wait(60) and request.answer()) as (upstream, seen):
        gateway, endpoint = front(upstream=upstream)
        with connect(endpoint) as idle, Connection(endpoint) as busy, ThreadPoolExecutor() as pool:
            reply = pool.submit(busy.call, "GetItem", GET)
            wait_until(lambda: seen, "the request")
            gateway.signal(SIGTERM)
            assert idle.recv(1) == b""
            wait_until(lambda: not accepts(gateway.port), "the listener to close")
            release.set()
            assert reply.result()[0] == 200
    assert gateway.process.wait() == 0
