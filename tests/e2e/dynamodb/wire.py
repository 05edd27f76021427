"""HTTP by hand, for what no SDK sends, and a stub upstream for faults."""

import copy
import http.client
import json
import socket
import threading
import zlib
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from launcher.dynamodb import REGION, Endpoint
from launcher.ports import HOST, free_port


def signed(endpoint, operation, body, **headers):
    """The headers of a request, as botocore signs them."""
    target = operation if "." in operation else f"DynamoDB_20120810.{operation}"
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers = {"content-type": "application/x-amz-json-1.0", "x-amz-target": target, **headers}
    request = AWSRequest("POST", f"{endpoint.url}/", data=body, headers=headers)
    credentials = Credentials(endpoint.key.id, endpoint.key.secret)
    SigV4Auth(credentials, "dynamodb", REGION).add_auth(request)
    return dict(request.headers)


class Connection(closing):
    """One connection, which is never opened again behind a test's back."""

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.http = http.client.HTTPConnection(endpoint.address, timeout=60)
        self.http.connect()
        self.http.auto_open = 0
        super().__init__(self.http)

    def __enter__(self):
        return self

    def call(self, operation, body, *, path="/", chunked=False, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = signed(self.endpoint, operation, body, **headers)
        chunks = (body[start : start + 7] for start in range(0, len(body), 7))
        return self.send("POST", path, chunks if chunked else body, headers)

    def send(self, method, path, body=None, headers=None):
        """The status and the body, whose checksum is checked."""
        self.http.request(method, path, body, headers or {})
        response = self.http.getresponse()
        reply = response.read()
        assert response.getheader("x-amz-crc32") == str(zlib.crc32(reply))
        return response.status, reply


def error_of(response):
    """The exception's name and the message in an HTTP 400."""
    status, body = response
    assert status == 400, body
    error = json.loads(body)
    return error["__type"].partition("#")[2], error["Message"]


def connect(endpoint):
    host, port = endpoint.address.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


class Exchange(BaseHTTPRequestHandler):
    """A request to the stub, with its `body`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["content-length"]))
        self.server.seen.append(copy.copy(self))
        self.server.behave(self)

    def answer(self, body=b"{}", status=200, **headers):
        self.send_response(status)
        headers = {"content_length": len(body), "x_amz_crc32": zlib.crc32(body), **headers}
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def hang_up(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, *_):
        pass


@contextmanager
def stub(behave=Exchange.answer, handler=Exchange):
    """Yields an upstream that does as `behave` says, and the list of the requests that it got."""
    with ThreadingHTTPServer((HOST, free_port()), handler) as server:
        server.seen, server.behave = [], behave
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield Endpoint(f"{HOST}:{server.server_port}"), server.seen
        finally:
            server.shutdown()
