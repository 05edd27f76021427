"""Every way to frame a request is read, and bad input leaves the connection usable."""

import gzip
import json

import boto3
import botocore.session
import pytest
from botocore.config import Config

from e2e.dynamodb.denials import denied, rule_in
from e2e.dynamodb.tables import fill, item, partition
from e2e.dynamodb.wire import Connection, connect, error_of, signed, stub
from launcher.dynamodb import Key

SCAN = json.dumps({"Statement": "SELECT * FROM shop"}).encode()
GET = json.dumps({"TableName": "shop", "Key": item("P", "1")}).encode()


@pytest.mark.parametrize("chunked", [False, True], ids=["whole", "chunked"])
@pytest.mark.parametrize("gzipped", [False, True], ids=["plain", "gzip"])
def test_a_scan_is_denied_however_it_is_framed(front, chunked, gzipped):
    pack = gzip.compress if gzipped else bytes
    framing = {"chunked": chunked} | ({"content_encoding": "gzip"} if gzipped else {})
    with stub() as (upstream, seen), Connection(front(upstream=upstream)[1]) as connection:
        _, message = error_of(connection.call("ExecuteStatement", pack(SCAN), **framing))
        assert rule_in(message) == "scan"
        honest = pack(GET)
        assert connection.call("GetItem", honest, **framing)[0] == 200
    assert [request.body for request in seen] == [honest]


BAD_INPUT = [
    ("GetItem", b'{"TableName":"a","Table\\u004eame":"b"}', {}, "same key twice"),
    ("PutItem", b'{"TableName":"a","Item":{"k":{"M":{"x":{},"x":{}}}}}', {}, "same key twice"),
    ("GetItem", b"", {}, "not valid JSON"),
    ("GetItem", GET + b"{}", {}, "not valid JSON"),
    ("GetItem", b'{"TableName":"\xff"}', {}, "not UTF-8"),
    ("GetItem", b"[" * 200_000, {}, "100 levels"),
    ("GetItem", b"{}", {}, "TableName is missing"),
    ("GetItem", GET, {"path": "/?Action=Scan"}, "no query string"),
    ("GetItem", GET, {"path": "/service/DynamoDB_20120810/operation/Scan"}, "POST to /"),
    ("GetItem", GET, {"content_type": "application/cbor"}, "content type"),
    ("GetItem", GET, {"content_encoding": "br"}, "content encoding"),
    ("GetItem", GET, {"content_encoding": "gzip"}, "not valid gzip"),
    ("GetItem", gzip.compress(bytes(20 << 20)), {"content_encoding": "gzip"}, "inflates"),
    ("ScanEverything", b"{}", {}, "X-Amz-Target"),
    ("DynamoDBStreams_20120810.Scan", b'{"TableName":"shop"}', {}, "X-Amz-Target"),
    ("ExecuteStatement", b'{"Statement":"SELECT * FROM a; hunter2"}', {}, "expected the end"),
]


def test_bad_input_is_a_400_that_names_its_cause(front):
    with stub() as (upstream, seen):
        gateway, endpoint = front(upstream=upstream)
        with Connection(endpoint) as connection:
            for operation, body, options, cause in BAD_INPUT:
                exception, message = error_of(connection.call(operation, body, **options))
                assert (exception, rule_in(message)) == ("AccessDeniedException", "unreadable")
                assert cause in message
                assert "hunter2" not in message
            exception, message = error_of(connection.call("PutItem", bytes((16 << 20) + 1)))
            assert (exception, "larger than" in message) == ("ValidationException", True)
            assert connection.call("GetItem", GET)[0] == 200
    assert len(seen) == 1
    assert "hunter2" not in gateway.process.stderr()


def test_observe_forwards_what_it_cannot_read(front):
    with stub() as (upstream, seen):
        gateway, endpoint = front(upstream=upstream, mode="observe")
        with Connection(endpoint) as connection:
            for operation, body, options, _ in BAD_INPUT:
                assert connection.call(operation, body, **options)[0] == 200
    assert [request.body for request in seen] == [body for _, body, *_ in BAD_INPUT]
    assert gateway.metrics().violations(rule="unreadable") == len(BAD_INPUT)


def test_every_operation_that_botocore_knows_is_known(front):
    with stub() as (upstream, _), Connection(front(upstream=upstream)[1]) as connection:
        for service in ["dynamodb", "dynamodbstreams"]:
            model = botocore.session.get_session().get_service_model(service)
            for operation in model.operation_names:
                _, reply = connection.call(f"{model.metadata['targetPrefix']}.{operation}", {})
                assert b"X-Amz-Target" not in reply, operation


@pytest.mark.parametrize("resign", [None, Key("app", "its own")], ids=["passed", "re-signed"])
def test_a_megabyte_that_is_not_ascii_passes_the_checksum(shop, front, resign):
    items = [item("P", f"{n:02}", text="é🍮€" * 11_000) for n in range(10)]
    # The legacy mode is the one in which boto3 checks the checksum.
    client = front(resign=resign)[1].client(retries={"mode": "legacy"})
    fill(client, items)
    reply = client.query(**partition("P"))
    assert reply["Items"] == items
    assert reply["ResponseMetadata"]["RetryAttempts"] == 0
    assert "x-amz-crc32" in reply["ResponseMetadata"]["HTTPHeaders"]


def test_a_gzipped_reply_is_costed_and_left_as_it_is(front):
    reply = gzip.compress(json.dumps({"Item": item("P", "1", text="x" * 10_000)}).encode())
    with stub(lambda request: request.answer(reply, content_encoding="gzip")) as (upstream, _):
        gateway, endpoint = front(upstream=upstream)
        with Connection(endpoint) as connection:
            assert connection.call("GetItem", GET, accept_encoding="gzip") == (200, reply)
    assert gateway.metrics().total("shapegate_capacity_units_total") == 1.5


def test_expect_continue_is_answered(shop, front):
    _, endpoint = front()
    headers = signed(endpoint, "GetItem", GET, host=endpoint.address)
    headers |= {"content-length": len(GET), "expect": "100-continue"}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with connect(endpoint) as client:
        client.sendall(f"POST / HTTP/1.1\r\n{head}\r\n".encode())
        assert client.recv(1000).startswith(b"HTTP/1.1 100 ")
        client.sendall(GET)
        assert client.recv(1000).startswith(b"HTTP/1.1 200 ")


def test_a_health_check_passes(front):
    with Connection(front()[1]) as connection:
        assert connection.send("GET", "/")[1].startswith(b"healthy")


def test_discovery_cannot_lead_a_client_round_the_gateway(shop, front, monkeypatch):
    _, endpoint = front()
    monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", endpoint.url)
    config = Config(endpoint_discovery_enabled=True, proxies={})
    client = boto3.Session().client("dynamodb", config=config)
    sent = []
    client.meta.events.register("before-send", lambda request, **_: sent.append(request))
    assert "Item" not in client.get_item(**json.loads(GET))
    with denied("scan"):
        client.scan(TableName="shop")
    assert sent[0].headers["X-Amz-Target"].endswith(b"DescribeEndpoints")
    assert {request.url for request in sent} == {f"{endpoint.url}/"}


def test_not_even_observe_forwards_discovery_or_opens_a_tunnel(front):
    with stub() as (upstream, seen):
        _, endpoint = front(upstream=upstream, mode="observe")
        with Connection(endpoint) as connection:
            assert json.loads(connection.call("DescribeEndpoints", {})[1]) == {"Endpoints": []}
            assert "node addresses" in error_of(connection.send("GET", "/localnodes"))[1]
            assert "tunnel" in error_of(connection.send("CONNECT", upstream.address))[1]
    assert seen == []
