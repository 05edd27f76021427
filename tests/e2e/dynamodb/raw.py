"""HTTP as bytes, for what no HTTP library sends."""

import http.client
import json

from e2e.dynamodb.tables import item

GET = json.dumps({"TableName": "shop", "Key": item("P", "1")})
LENGTH = f"Content-Length: {len(GET)}"
CHUNKED = "Transfer-Encoding: chunked"


def request(*headers, body=GET, operation="GetItem", line="POST / HTTP/1.1"):
    usual = [
        "Content-Type: application/x-amz-json-1.0",
        f"X-Amz-Target: DynamoDB_20120810.{operation}",
    ]
    return "\r\n".join([line, *usual, *headers, "", body]).encode()


def whole(body, operation="GetItem"):
    return request(f"Content-Length: {len(body)}", body=body, operation=operation)


class Replies:
    """Reads one reply after another from a socket, and no byte too many."""

    def __init__(self, client):
        self.client = client

    def makefile(self, mode):
        return self.client.makefile(mode, buffering=0)

    def next(self, method="POST"):
        reply = http.client.HTTPResponse(self, method=method)
        reply.begin()
        reply.body = b"".join(iter(lambda: reply.read(4096), b""))
        return reply


def raw(reply, *, hangs_up=False):
    def behave(exchange):
        exchange.wfile.write(reply)
        if hangs_up:
            exchange.hang_up()

    return behave
