"""A bare client of the native protocol, for what drivers will not send or do not show."""

import re
import socket
import struct
from dataclasses import dataclass
from io import BytesIO

import cramjam
import lz4.block
from cassandra.connection import segment_codec_lz4, segment_codec_no_compression

from launcher.cql import PASSWORD, USER

ERROR, STARTUP, OPTIONS, SUPPORTED, QUERY, RESULT, PREPARE, EXECUTE = 0, 1, 5, 6, 7, 8, 9, 10
REGISTER, EVENT, BATCH, AUTH_RESPONSE, AUTH_SUCCESS = 11, 12, 13, 15, 16
COMPRESSED, TRACING, CUSTOM_PAYLOAD, WARNINGS = 1, 2, 4, 8
PROTOCOL_ERROR, SYNTAX_ERROR, UNAUTHORIZED, INVALID, UNPREPARED = 10, 0x2000, 0x2100, 0x2200, 0x2500

# Every version with every compression that it has.
DIALECTS = [(3, None), (4, None), (4, "lz4"), (4, "snappy"), (5, None), (5, "lz4")]


def short_bytes(data):
    data = data.encode() if isinstance(data, str) else data
    return struct.pack(">H", len(data)) + data


def long_bytes(data):
    data = data.encode() if isinstance(data, str) else data
    return struct.pack(">i", len(data)) + data


@dataclass
class Reply:
    stream: int
    opcode: int
    flags: int
    body: bytes

    @property
    def code(self):
        return struct.unpack_from(">i", self.body)[0] if self.opcode == ERROR else None

    @property
    def verdict(self):
        """`allow`, the rule that denied, or else the error."""
        if self.opcode != ERROR:
            return "allow"
        named = re.match(rb"shapegate: denied by rule ([a-z-]+): ", self.body[6:])
        return named[1].decode() if named else self.body[6:].decode(errors="replace")


class Connection:
    def __init__(self, host, port, version=4, compression=None):
        self.socket = socket.create_connection((host, port), timeout=120)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.version = version
        self._file = self.socket.makefile("rb")
        self._wanted = compression
        self._compression = self._segments = None
        self._unread = bytearray()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()
        self.socket.close()

    def start(self):
        options = {"CQL_VERSION": "3.0.0"} | ({"COMPRESSION": self._wanted} if self._wanted else {})
        pairs = b"".join(short_bytes(name) + short_bytes(value) for name, value in options.items())
        self.send(self.envelope(STARTUP, struct.pack(">H", len(options)) + pairs))
        self._compression = self._wanted if self.version < 5 else None
        self.receive()
        if self.version == 5:
            self._segments = segment_codec_lz4 if self._wanted else segment_codec_no_compression
        return self

    def log_in(self):
        assert self.start().ask(self.login()).opcode == AUTH_SUCCESS
        return self

    def login(self, password=PASSWORD, **header):
        return self.envelope(AUTH_RESPONSE, long_bytes(f"\0{USER}\0{password}"), **header)

    def envelope(self, opcode, body=b"", stream=0, flags=0):
        if self._compression == "lz4":
            body = struct.pack(">i", len(body)) + lz4.block.compress(body, store_size=False)
        elif self._compression:
            body = bytes(cramjam.snappy.compress_raw(body))
        flags |= COMPRESSED if self._compression else 0
        return struct.pack(">BBhBi", self.version, flags, stream, opcode, len(body)) + body

    def query(self, text, *values, stream=0, keyspace=None):
        body = long_bytes(text) + self.parameters(values, keyspace=keyspace)
        return self.envelope(QUERY, body, stream)

    def prepare(self, text):
        """The ids that `execute` needs, as they go on the wire."""
        flags = bytes(4) if self.version == 5 else b""
        reply = self.ask(self.envelope(PREPARE, long_bytes(text) + flags))
        assert reply.verdict == "allow"
        body = BytesIO(reply.body)
        for _ in range(_short(body) if reply.flags & WARNINGS else 0):
            body.read(_short(body))
        body.read(4)
        return b"".join(short_bytes(body.read(_short(body))) for _ in range(1 + bool(flags)))

    def execute(self, ids, *values, stream=0, skip_metadata=False):
        return self.envelope(EXECUTE, ids + self.parameters(values, skip_metadata), stream)

    def parameters(self, values=(), skip_metadata=False, keyspace=None):
        flags = bool(values) | skip_metadata << 1 | bool(keyspace) << 7
        return (
            struct.pack(">HI" if self.version == 5 else ">HB", 1, flags)
            + (struct.pack(">H", len(values)) if values else b"")
            + b"".join(map(long_bytes, values))
            + (short_bytes(keyspace) if keyspace else b"")
        )

    def frame(self, *envelopes):
        """The bytes that carry these: in version 5, one segment if they fit."""
        if not self._segments:
            return b"".join(envelopes)
        framed = BytesIO()
        self._segments.encode(framed, b"".join(envelopes))
        return framed.getvalue()

    def send(self, *envelopes):
        self.socket.sendall(self.frame(*envelopes))

    def ask(self, envelope):
        self.send(envelope)
        return self.receive()

    def ask_all(self, *envelopes):
        """Sends them in one write, and returns the replies by stream."""
        self.send(*envelopes)
        return {reply.stream: reply for reply in (self.receive() for _ in envelopes)}

    def receive(self):
        _, flags, stream, opcode, length = struct.unpack(">BBhBi", self._read(9))
        body = self._read(length)
        if flags & COMPRESSED and self._compression == "lz4":
            body = lz4.block.decompress(body[4:], struct.unpack_from(">i", body)[0])
        elif flags & COMPRESSED and self._compression:
            body = bytes(cramjam.snappy.decompress_raw(body))
        return Reply(stream, opcode, flags, body)

    def is_closed(self):
        return self._file.read(1) == b""

    def _read(self, count):
        if not self._segments:
            return self._file.read(count)
        while len(self._unread) < count:
            header = self._segments.decode_header(self._file)
            self._unread += self._segments.decode(self._file, header).payload
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data


def _short(body):
    return struct.unpack(">H", body.read(2))[0]
