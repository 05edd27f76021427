"""What the engines have in common."""

import socket
from contextlib import ExitStack
from dataclasses import dataclass

from e2e.production.sizes import scaled
from launcher.ports import HOST, accepts
from launcher.process import Process
from launcher.waiting import wait_until

BLOB = "x" * 300_000
BLOBS = scaled(20, 40)
# The bits of a number below 2**20 pick fields, and so a shape of its own.
FIELDS = [f"f{letter}" for letter in "abcdefghijklmnopqrst"]


def fields_of(number):
    return [field for bit, field in enumerate(FIELDS) if number >> bit & 1]


@dataclass
class Database:
    engine: str
    scheme: str
    address: str
    # Where it speaks TLS, and demands a certificate.
    tls_address: str
    process: Process
    patterns: str
    driver: type
    wire: type

    @property
    def access_map(self):
        return f"version: 1\npatterns:{self.patterns}"

    def kill_and_restart(self):
        self.process.stop()
        self.process.start()
        host, port = self.address.split(":")
        self.process.wait_until(lambda: accepts(int(port), host), timeout=240)

    def direct(self):
        """A driver that goes round the gateway."""
        host, port = self.address.split(":")
        return wait_until(lambda: self.driver(int(port), host=host), "it", tolerate=(Exception,))


class BaseWire(ExitStack):
    def __init__(self, port, trust=None, host=HOST):
        super().__init__()
        connection = self.enter_context(socket.create_connection((host, port), timeout=120))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if trust:
            connection = trust.context().wrap_socket(connection, server_hostname=HOST)
        self.socket = self.enter_context(connection)
        self.stream = self.enter_context(connection.makefile("rb"))

    def send(self, data):
        self.socket.sendall(data)

    def ask(self, request):
        self.send(request)
        return self.receive()

    def take(self, count):
        data = self.stream.read(count)
        if len(data) < count:
            raise ConnectionError("closed by the peer")
        return data

    def await_close(self):
        """Returns what still came."""
        try:
            return self.stream.read()
        except ConnectionResetError:
            return b""

    def is_refused(self, request):
        try:
            return not self.ask(request)
        except ConnectionError:
            return True
