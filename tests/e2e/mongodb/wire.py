"""A MongoDB client that sends exactly the bytes that a test wants, however wrong."""

import socket
import struct
import zlib
from dataclasses import dataclass

import bson
import google_crc32c

OP_REPLY, OP_INSERT, OP_QUERY, OP_COMPRESSED, OP_MSG = 1, 2002, 2004, 2012, 2013
CHECKSUM, MORE_TO_COME, EXHAUST_ALLOWED = 1, 1 << 1, 1 << 16
ZLIB = 2

_HEADER = struct.Struct("<iiii")


def frame(opcode, payload, request_id=1):
    return _HEADER.pack(_HEADER.size + len(payload), request_id, 0, opcode) + payload


def body(document):
    return b"\0" + (document if isinstance(document, bytes) else bson.encode(document))


def sequence(name, documents):
    content = name.encode() + b"\0" + b"".join(map(bson.encode, documents))
    return b"\1" + struct.pack("<i", 4 + len(content)) + content


def message(*sections, flags=0, request_id=1):
    payload = struct.pack("<I", flags) + b"".join(sections)
    if not flags & CHECKSUM:
        return frame(OP_MSG, payload, request_id)
    covered = frame(OP_MSG, payload + bytes(4), request_id)[:-4]
    return covered + struct.pack("<I", google_crc32c.value(covered))


def legacy_query(document, namespace="admin.$cmd"):
    skip_and_limit = struct.pack("<ii", 0, -1)
    payload = bytes(4) + namespace.encode() + b"\0" + skip_and_limit + bson.encode(document)
    return frame(OP_QUERY, payload)


def compressed(request, size=None):
    _, request_id, _, opcode = _HEADER.unpack_from(request)
    payload = request[_HEADER.size :]
    prefix = struct.pack("<iiB", opcode, len(payload) if size is None else size, ZLIB)
    return frame(OP_COMPRESSED, prefix + zlib.compress(payload), request_id)


def joined(*documents):
    """One document with the elements of all, repeated keys included."""
    elements = b"".join(bson.encode(document)[4:-1] for document in documents)
    return struct.pack("<i", len(elements) + 5) + elements + b"\0"


def nested(depth, key=b"a"):
    """`{key: {key: ... {}}}`, deeper than an encoder would go."""
    level = len(key) + 7
    sizes = (5 + level * n for n in range(depth, 0, -1))
    opening = b"".join(struct.pack("<i", size) + b"\3" + key + b"\0" for size in sizes)
    return opening + b"\5\0\0\0\0" + bytes(depth)


def with_field(document, name, encoded):
    """`document` and one more field, which holds an encoded document."""
    elements = bson.encode(document)[4:-1] + b"\3" + name.encode() + b"\0" + encoded
    return struct.pack("<i", len(elements) + 5) + elements + b"\0"


@dataclass
class Reply:
    request_id: int
    response_to: int
    opcode: int
    flags: int
    document: dict


class Connection:
    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        self.socket = socket.create_connection((host, int(port)), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stream.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def receive(self):
        """The next reply, whose checksum must be right. Raises ConnectionError at the end."""
        header = self._stream.read(_HEADER.size)
        if not header:
            raise ConnectionError("closed by the peer")
        length, request_id, response_to, opcode = _HEADER.unpack(header)
        payload = self._stream.read(length - _HEADER.size)
        if opcode == OP_COMPRESSED:
            (opcode,) = struct.unpack_from("<i", payload)
            payload = zlib.decompress(payload[9:])
            header = _HEADER.pack(_HEADER.size + len(payload), request_id, response_to, opcode)
        (flags,) = struct.unpack_from("<I", payload)
        if opcode == OP_MSG and flags & CHECKSUM:
            payload, checksum = payload[:-4], payload[-4:]
            assert struct.unpack("<I", checksum) == (google_crc32c.value(header + payload),)
        document = bson.decode(payload[20 if opcode == OP_REPLY else 5 :])
        return Reply(request_id, response_to, opcode, flags, document)

    def ask(self, request):
        self.send(request)
        return self.receive().document

    def command(self, document, database="shop"):
        return self.ask(message(body({**document, "$db": database})))
