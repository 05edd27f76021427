import gzip
import json
import ssl
from contextlib import ExitStack, closing, contextmanager

import boto3
from botocore.config import Config

from e2e.dynamodb.tables import create_table, fill, item, values
from e2e.dynamodb.wire import signed
from e2e.production.certificates import Trust
from e2e.production.databases.base import BLOB, BLOBS, BaseWire, Database, fields_of
from e2e.production.link import Link
from launcher.dynamodb import REGION, Endpoint, Key, dynoxide
from launcher.ports import HOST

PATTERNS = """
  add-one: { dynamodb: { UpdateItem: counts, key: { PK: <string>, SK: <string> } } }
  count: { dynamodb: { GetItem: counts, key: { PK: <string>, SK: <string> } } }
  blob: { dynamodb: { GetItem: blobs, key: { PK: <string>, SK: <string> } } }
  blobs: { dynamodb: { Query: blobs, key: { PK: <string> } } }
"""
BLOB_KEYS = [item("1", f"{n:02}") for n in range(BLOBS)]
# dynoxide wants a signature, but takes any.
HEADERS = signed(Endpoint(HOST), "GetItem", b"")


@contextmanager
def running(folder, authority):
    """dynoxide has no TLS, so a link ends it."""
    tls = Trust(authority, authority.issue()).context(ssl.PROTOCOL_TLS_SERVER)
    with dynoxide("--file", folder / "dynoxide") as engine, Link(engine.address, tls=tls) as link:
        client = engine.client()
        create_table(client, "counts")
        create_table(client, "blobs")
        fill(client, [key | {"body": {"S": BLOB}} for key in BLOB_KEYS], "blobs")
        addresses = engine.address, link.address
        yield Database(
            "dynamodb", "dynamodb+http", *addresses, engine.process, PATTERNS, Driver, Wire
        )


class Driver(ExitStack):
    def __init__(self, port, trust=None, host=HOST):
        super().__init__()
        identity = trust and trust.identity and str(trust.identity.both)
        client = boto3.client(
            "dynamodb",
            endpoint_url=f"{'https' if trust else 'http'}://{host}:{port}",
            region_name=REGION,
            aws_access_key_id=Key.id,
            aws_secret_access_key=Key.secret,
            verify=trust and str(trust.authority.file),
            config=Config(retries={"total_max_attempts": 1}, proxies={}, client_cert=identity),
        )
        self.client = self.enter_context(closing(client))

    def add_one(self, key):
        self.client.update_item(**_addition(key))

    def add_one_to_each(self, keys):
        updates = [{"Update": _addition(key)} for key in keys]
        self.client.transact_write_items(TransactItems=updates)

    def count(self, key):
        reply = self.client.get_item(TableName="counts", Key=_key(key), ConsistentRead=True)
        found = reply.get("Item", item(str(key), "-", hits=0))
        assert found["PK"]["S"] == str(key)
        return int(found["hits"]["N"])

    def scan(self):
        return self.client.scan(TableName="counts", Limit=1)

    def pages(self):
        query = {"KeyConditionExpression": "PK = :key", "ProjectionExpression": "SK", "Limit": 2}
        pages = self.client.get_paginator("query").paginate(
            TableName="blobs", **query, **values(key="1")
        )
        return [int(row["SK"]["S"]) for page in pages for row in page["Items"]]


class Wire(BaseWire):
    LARGEST = 16_000_000

    def greet(self):
        assert self.ask(self.read())

    def receive(self):
        status, length = self.take(12)[-3:], 0
        while (line := self.stream.readline().lower()).strip():
            if line.startswith(b"content-length:"):
                length = int(line[15:])
        self.take(length)
        return status == b"200"

    def read(self, _stream=0):
        return _request("GetItem", {"TableName": "counts", "Key": _key(0)})

    def large_read(self):
        return _request("BatchGetItem", {"RequestItems": {"blobs": {"Keys": BLOB_KEYS}}})

    def shape(self, number, _stream):
        tests = " AND ".join(f"{field} = :v" for field in ["hits", *fields_of(number)])
        operands = {"ExpressionAttributeValues": {":v": {"N": "1"}}}
        return _request("Scan", {"TableName": "counts", "FilterExpression": tests, **operands})

    def opening(self, length):
        return _head("BatchWriteItem", length)

    def monsters(self):
        bomb = gzip.compress(b" " * 100_000_000, 1)
        return [
            _head("GetItem", len(bomb), "content-encoding: gzip\r\n") + bomb,
            self.opening(2**40),
            _request("GetItem", b'{"Key":' + b"[" * 100_000),
        ]


def _key(key):
    return item(str(key), "-")


def _addition(key):
    change = {"UpdateExpression": "ADD hits :one", **values(one=1)}
    return {"TableName": "counts", "Key": _key(key), **change}


def _request(operation, body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return _head(operation, len(body)) + body


def _head(operation, length, more=""):
    headers = HEADERS | {"x-amz-target": f"DynamoDB_20120810.{operation}", "content-length": length}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST / HTTP/1.1\r\nhost: {HOST}\r\n{lines}{more}\r\n".encode()
