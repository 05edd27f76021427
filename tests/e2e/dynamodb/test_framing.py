"""Where HTTP messages end. The gateway and the next server must always agree on that."""

import json
import socket
import struct
from signal import SIGTERM
from threading import Event

import pytest

from e2e.dynamodb.raw import CHUNKED, GET, LENGTH, Replies, raw, request, whole
from e2e.dynamodb.tables import item
from e2e.dynamodb.wire import Connection, Exchange, connect, stub
from launcher.waiting import wait_until

AMBIGUOUS = {
    "two lengths": request(LENGTH, "Content-Length: 0"),
    "a list of lengths": request(f"{LENGTH}, {len(GET)}"),
    "a signed length": request(f"Content-Length: +{len(GET)}"),
    "a huge length": request(f"Content-Length: {2**64 + len(GET)}"),
    "a length and chunks": request(LENGTH, CHUNKED),
    "another coding": request("Transfer-Encoding: gzip, chunked"),
    "chunks in HTTP/1.0": request(CHUNKED, body="0\r\n\r\n", line="POST / HTTP/1.0"),
    "a space before the colon": request(f"Content-Length : {len(GET)}"),
    "a folded header": request("X-Note: a", f" {LENGTH}"),
    "a bare carriage return": request(f"X-Note: a\r{LENGTH}"),
    "a chunk that overruns": request(CHUNKED, body=f"1\r\n{GET}\r\n0\r\n\r\n"),
    "a chunk with no size": request(CHUNKED, body="\r\n\r\n"),
    "a line feed in a chunk's line": request(CHUNKED, body="2;a\nb\r\n{}\r\n0\r\n\r\n"),
    "a huge chunk": request(CHUNKED, body=f"{2**64 - 1:x}\r\n{GET}"),
    "a long head": request(f"X-Note: {'a' * 70_000}", LENGTH),
    "HTTP/2": b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
}


def test_a_request_with_no_certain_end_is_never_forwarded(front):
    with stub() as (upstream, seen):
        _, endpoint = front(upstream=upstream, mode="observe")
        for name, sent in AMBIGUOUS.items():
            with connect(endpoint) as client:
                client.sendall(sent + whole(GET))
                reply = Replies(client).next()
                assert (reply.status, reply.will_close) == (400, True), name
                assert json.loads(reply.body)["Message"].startswith("shapegate: "), name
                assert client.recv(1) == b"", name
    assert seen == []


def test_unusual_requests_arrive_in_the_usual_form(front):
    chunks = f"5;a=b\r\n{GET[:5]}\r\n{len(GET) - 5:X}\r\n{GET[5:]}\r\n0\r\nX-Late: 1\r\n\r\n"
    unusual = [
        request(CHUNKED, body=chunks),
        request(LENGTH, "Proxy-Authorization: secret", "Keep-Alive: timeout=5", "TE: trailers"),
        request(LENGTH, line="POST http://elsewhere.test/ HTTP/1.1"),
        request(LENGTH).replace(b"\r\n", b"\n"),
        b"\r\n" + request(LENGTH) + b"\r\n",
    ]
    with stub() as (upstream, seen), connect(front(upstream=upstream)[1]) as client:
        for sent in unusual:
            client.sendall(sent)
            assert Replies(client).next().status == 200
    for arrived in seen:
        assert (arrived.raw_requestline, arrived.body) == (b"POST / HTTP/1.1\r\n", GET.encode())
        names = sorted(name.lower() for name in arrived.headers)
        assert names == ["content-length", "content-type", "x-amz-target"]


def test_signed_chunks_stay_chunks(front):
    signature = "Authorization: AWS4-HMAC-SHA256 Credential=a/b/c/d, Signature=0, "
    signature += "SignedHeaders=transfer-encoding"
    chunks = f"{len(GET):x}\r\n{GET}\r\n0\r\n\r\n"

    class Chunks(Exchange):
        def do_POST(self):
            self.answer(self.rfile.read(len(chunks)), asked=self.headers["transfer-encoding"])

    with stub(handler=Chunks) as (upstream, _), connect(front(upstream=upstream)[1]) as client:
        client.sendall(request(signature, CHUNKED, body=chunks))
        reply = Replies(client).next()
    assert (reply.getheader("asked"), reply.body) == ("chunked", chunks.encode())


def test_pipelined_requests_are_each_judged_and_answered_in_order(front):
    bodies = [json.dumps({"TableName": "shop", "Key": item("P", str(n))}) for n in range(20)]
    scan = whole('{"TableName": "shop"}', "Scan")

    def echo(exchange):
        # Every other request needs a new connection.
        closes = len(exchange.server.seen) % 2
        exchange.answer(exchange.body, connection="close" if closes else "keep-alive")

    with stub(echo) as (upstream, _), connect(front(upstream=upstream)[1]) as client:
        client.sendall(b"".join(whole(body) + scan for body in bodies))
        for body in bodies:
            assert Replies(client).next().body == body.encode()
            assert b"denied by rule scan" in Replies(client).next().body


@pytest.mark.parametrize(
    "sent",
    [request(LENGTH, "Connection: close"), request(LENGTH, line="POST / HTTP/1.0")],
    ids=["close", "HTTP/1.0"],
)
def test_a_client_that_asks_to_close_gets_its_whole_reply_first(front, sent):
    large = b" " * 5_000_000
    with stub(lambda exchange: exchange.answer(large)) as (upstream, seen):
        _, endpoint = front(upstream=upstream)
        for _ in range(2):
            with connect(endpoint) as client:
                client.sendall(sent)
                reply = Replies(client).next()
                assert (reply.will_close, reply.body == large) == (True, True)
                assert client.recv(1) == b""
    assert "connection" not in seen[0].headers


OK = b"HTTP/1.1 200 OK\r\n"
ITEM = b'{"Item":{}}'
IN_LENGTH = OK + b"Content-Length: 11\r\n\r\n" + ITEM
IN_CHUNKS = OK + b'Transfer-Encoding: chunked\r\n\r\n2\r\n{"\r\n9\r\nItem":{}}\r\n0\r\n\r\n'
REPLIES = {
    "chunks": raw(IN_CHUNKS),
    "until closed": raw(b"HTTP/1.0 200 OK\r\n\r\n" + ITEM, hangs_up=True),
    "interim": raw(b"HTTP/1.1 100 Continue\r\n\r\n" + IN_LENGTH),
    "one too many": raw(IN_LENGTH + OK + b"Content-Length: 2\r\n\r\n{}"),
}


@pytest.mark.parametrize("form", REPLIES)
def test_a_reply_in_any_form_is_costed_and_answers_only_its_request(front, form):
    with stub(REPLIES[form]) as (upstream, _):
        gateway, endpoint = front(upstream=upstream)
        with connect(endpoint) as client:
            for _ in range(3):
                client.sendall(whole(GET))
                reply = Replies(client).next()
                assert (reply.status, reply.body, reply.will_close) == (200, ITEM, False)
    assert gateway.metrics().total("shapegate_rows_total") == 3


@pytest.mark.parametrize(
    "reply",
    [b"garbage\r\n\r\n", IN_CHUNKS[:-8], OK + b"Content-Length: 999999999\r\n\r\n"],
    ids=["not HTTP", "cut short", "too large"],
)
def test_a_broken_reply_is_a_503_on_a_connection_that_stays_usable(front, reply):
    def behave(exchange):
        is_first = len(exchange.server.seen) == 1
        return raw(reply, hangs_up=True)(exchange) if is_first else raw(IN_CHUNKS)(exchange)

    with stub(behave) as (upstream, _), connect(front(upstream=upstream)[1]) as client:
        client.sendall(whole(GET) * 2)
        assert Replies(client).next().status == 503
        assert Replies(client).next().body == ITEM


def test_the_rest_of_a_request_that_was_answered_early_goes_nowhere(front):
    put = json.dumps({"TableName": "shop", "Item": item("P", "1", text="x" * 15_000_000)})
    done = Event()

    class Hasty(Exchange):
        def do_POST(self):
            if int(self.headers["content-length"]) != len(put):
                return super().do_POST()
            self.answer(status=413)
            done.wait(60)
            return self.hang_up()

    with stub(handler=Hasty) as (upstream, seen), Connection(front(upstream=upstream)[1]) as client:
        assert client.call("PutItem", put.encode())[0] == 413
        assert client.call("GetItem", GET.encode())[0] == 200
        done.set()
    assert [arrived.body for arrived in seen] == [GET.encode()]


def test_the_denial_of_a_head_request_has_no_body(front):
    with stub() as (upstream, _), connect(front(upstream=upstream)[1]) as client:
        client.sendall(b"HEAD / HTTP/1.1\r\n\r\n" + whole(GET))
        assert Replies(client).next("HEAD").status == 400
        assert Replies(client).next().status == 200


def test_a_connection_that_was_told_to_close_is_not_used_again(front):
    signature = "Authorization: AWS4-HMAC-SHA256 Credential=a/b/c/d, Signature=0, "
    closing = request(f"{signature}SignedHeaders=connection", "Connection: close", LENGTH)

    def linger(exchange):
        exchange.answer()
        exchange.close_connection = False

    with stub(linger) as (upstream, seen):
        _, endpoint = front(upstream=upstream)
        for sent in [closing, whole(GET)]:
            with connect(endpoint) as client:
                client.sendall(sent)
                assert Replies(client).next().status == 200
    assert seen[0].client_address != seen[1].client_address


def test_a_reset_does_not_pass_for_the_end_of_a_reply(front):
    def behave(exchange):
        exchange.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + ITEM[:5])
        exchange.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        exchange.close_connection = True
        exchange.rfile.close()
        exchange.connection.close()

    with stub(behave) as (upstream, _), connect(front(upstream=upstream)[1]) as client:
        client.sendall(whole(GET))
        assert Replies(client).next().status == 503


@pytest.mark.parametrize(("end", "status"), [(Exchange.answer, 200), (Exchange.hang_up, 503)])
def test_the_last_reply_before_a_stop_says_so(front, end, status):
    release = Event()
    with stub(lambda exchange: release.wait(60) and end(exchange)) as (upstream, seen):
        gateway, endpoint = front(upstream=upstream)
        with connect(endpoint) as idle, connect(endpoint) as client:
            client.sendall(whole(GET))
            wait_until(lambda: seen, "the request")
            gateway.signal(SIGTERM)
            assert idle.recv(1) == b""
            release.set()
            reply = Replies(client).next()
            assert (reply.status, reply.will_close) == (status, True)
