"""Signatures, checked by moto: passed through untouched, or verified and then replaced."""

import datetime
import gzip
import hashlib
import json
from dataclasses import replace

import pytest

from e2e.dynamodb.denials import denied, fails_with
from e2e.dynamodb.tables import create_table, item
from e2e.dynamodb.wire import Connection, error_of, signed, stub
from launcher.dynamodb import Endpoint, Key, moto

APP = Key("app", "its own")
GET = {"TableName": "shop", "Key": item("P", "1")}


@pytest.fixture(scope="module")
def checker():
    with moto() as endpoint:
        create_table(endpoint.client(), "shop")
        yield endpoint


@pytest.mark.parametrize("resign", [None, APP], ids=["passed", "re-signed"])
def test_moto_accepts_the_signature(checker, front, resign):
    client = front(upstream=checker, resign=resign)[1].client()
    stored = item("P", "1", name="Zoë")
    client.put_item(TableName="shop", Item=stored)
    reply = client.get_item(**GET)
    assert reply["Item"] == stored
    assert "ConsumedCapacity" not in reply


@pytest.mark.parametrize("resign", [None, APP], ids=["passed", "re-signed"])
def test_moto_accepts_a_request_through_an_http_proxy_setting(checker, front, resign):
    gateway, endpoint = front(upstream=checker, resign=resign)
    with stub() as (named, reached):
        client = replace(endpoint, address=named.address).client(proxies={"http": endpoint.url})
        assert client.list_tables()["TableNames"] == ["shop"]
        with denied("scan"):
            client.scan(TableName="shop")
    assert reached == []
    assert gateway.metrics().requests() == 2


def test_a_caller_that_moto_refuses_creates_no_label(checker, front):
    gateway, endpoint = front(upstream=checker, mode="observe")
    with fails_with("403"):
        replace(endpoint, key=Key(endpoint.key.id, "wrong")).client().get_item(**GET)

    def labels():
        requests = gateway.metrics().samples("shapegate_requests_total")
        return {sample.labels["pattern"] for sample in requests if sample.value}

    assert labels() == {"unmapped:other"}
    # The very first request of an honest caller does get one.
    endpoint.client().get_item(**GET)
    assert labels() - {"unmapped:other"}


def test_every_signed_byte_is_passed_through(front):
    body = b'{ "TableName" : "sh\\u006fp" }\n'
    with stub() as (upstream, seen):
        _, endpoint = front(upstream=upstream)
        headers = signed(endpoint, "DescribeTable", body, x_custom="a  b", accept_encoding="gzip")
        with Connection(endpoint) as connection:
            connection.send("POST", "/", body, headers)
    expected = headers | {"Host": endpoint.address, "Content-Length": str(len(body))}
    assert dict(seen[0].headers) == expected
    assert seen[0].body == body


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_what_is_not_verified_is_never_re_signed(front, monkeypatch, mode):
    body = json.dumps(GET).encode()
    with stub() as (upstream, seen):
        gateway, endpoint = front(upstream=upstream, resign=APP, mode=mode)

        def by(key):
            return signed(Endpoint(endpoint.address, key), "GetItem", body)

        with monkeypatch.context() as patch:
            then = datetime.datetime.now(datetime.UTC) - datetime.timedelta(minutes=6)
            patch.setattr("botocore.auth.get_current_datetime", lambda: then)
            old = by(APP)
        hashed = signed(
            endpoint, "GetItem", body, x_amz_content_sha256=hashlib.sha256(body).hexdigest()
        )
        retargeted = by(APP) | {"x-amz-target": "DynamoDB_20120810.DeleteItem"}
        forgeries = [
            (by(Key(APP.id, "wrong")), body, "InvalidSignatureException"),
            (by(APP), body.replace(b'"1"', b'"2"'), "InvalidSignatureException"),
            (hashed, body.replace(b'"1"', b'"2"'), "InvalidSignatureException"),
            (old, body, "InvalidSignatureException"),
            (retargeted, body, "InvalidSignatureException"),
            (by(upstream.key), body, "UnrecognizedClientException"),
            (by(APP) | {"Authorization": ""}, body, "MissingAuthenticationTokenException"),
        ]
        with Connection(endpoint) as connection:
            for headers, sent, exception in forgeries:
                assert error_of(connection.send("POST", "/", sent, headers))[0] == exception
            assert seen == []
            assert connection.send("POST", "/", body, hashed)[0] == 200
    assert f"Credential={upstream.key.id}/" in seen[0].headers["authorization"]
    assert seen[0].headers["host"] == upstream.address
    assert "x-amz-content-sha256" not in seen[0].headers
    assert APP.secret not in gateway.process.stderr()


@pytest.mark.parametrize("asked", [None, "NONE", "TOTAL", "INDEXES"])
def test_a_re_signed_reply_is_byte_for_byte_the_one_asked_for(shop, engine, front, asked):
    shop.put_item(TableName="shop", Item=item("P", "1"))
    projected = GET | {"ProjectionExpression": "PK", "ReturnConsumedCapacity": asked}
    body = json.dumps(projected).encode()
    with Connection(engine) as direct, Connection(front(resign=APP)[1]) as through:
        expected = direct.call("GetItem", body)
        assert through.call("GetItem", body) == expected
        assert through.call("GetItem", gzip.compress(body), content_encoding="gzip") == expected


def test_keys_are_reloaded_and_a_bad_file_changes_nothing(front):
    gateway, endpoint = front(resign=APP)
    newer = replace(endpoint, key=Key("newer", "with:colon"))
    keys = gateway.folder / "keys"
    keys.write_bytes(b"\xef\xbb\xbf# Rotated\r\n\r\nnewer : with:colon\r\n")
    gateway.reload()
    keys.write_text("a-secret-without-its-id\n")
    gateway.reload()
    assert "TableNames" in newer.client().list_tables()
    with fails_with("UnrecognizedClientException"):
        endpoint.client().list_tables()
    assert "a-secret" not in gateway.process.stderr()
