import struct
from contextlib import ExitStack, contextmanager

import bson
from pymongo import MongoClient

from e2e.mongodb import wire
from e2e.production.databases.base import BLOB, BLOBS, BaseWire, Database, fields_of
from launcher import mongodb
from launcher.ports import HOST

PATTERNS = """
  add-one: { mongodb: { update: app.counts, filter: { _id: <number> } } }
  count: { mongodb: { find: app.counts, filter: { _id: <number> } } }
  blobs: { mongodb: { find: app.blobs, filter: { part: <number> } } }
  changes: { mongodb: { watch: app.counts } }
"""


@contextmanager
def running(folder, authority):
    tls = ["--tlsMode", "allowTLS", "--tlsCAFile", str(authority.file)]
    tls += ["--tlsCertificateKeyFile", str(authority.issue().both)]
    with mongodb.lone_member(mongodb.DEFAULT_VERSION, *tls) as deployment:
        with deployment.client() as client:
            client.app.create_collection("counts")
            client.app.blobs.create_index(["part", "_id"])
            client.app.blobs.insert_many({"_id": n, "part": 1, "body": BLOB} for n in range(BLOBS))
        [address], [process] = deployment.addresses, deployment.processes
        yield Database("mongodb", "mongodb", address, address, process, PATTERNS, Driver, Wire)


class Driver(ExitStack):
    def __init__(self, port, trust=None, host=HOST):
        super().__init__()
        # A retry would hide a write that arrived twice.
        options = {"retryWrites": False, "retryReads": False, "journal": True}
        if trust:
            options |= {"tls": True, "tlsCAFile": str(trust.authority.file)}
            options["tlsCertificateKeyFile"] = trust.identity and str(trust.identity.both)
        self.client = self.enter_context(MongoClient(host, port, **options))
        self.counts = self.client.app.counts

    def add_one(self, key):
        self.counts.update_one({"_id": key}, {"$inc": {"hits": 1}}, upsert=True)

    def add_one_to_each(self, keys):
        with self.client.start_session() as session, session.start_transaction():
            for key in keys:
                self.counts.update_one({"_id": key}, {"$inc": {"hits": 1}}, True, session=session)

    def count(self, key):
        found = self.counts.find_one({"_id": key}) or {"_id": key, "hits": 0}
        assert found["_id"] == key
        return found["hits"]

    def scan(self):
        return list(self.counts.find({"hits": -1}))

    def pages(self):
        """The ids of the blobs, fetched a few at a time."""
        return [row["_id"] for row in self.cursor()]

    def cursor(self):
        return self.client.app.blobs.find({"part": 1}, ["_id"], sort={"_id": 1}, batch_size=1)


class Wire(BaseWire):
    LARGEST = 47_000_000

    def greet(self):
        assert self.ask(_command({"hello": 1}))

    def receive(self):
        """Whether the next reply is a success."""
        (length,) = struct.unpack("<i", self.take(4))
        return bson.decode(self.take(length - 4)[17:])["ok"] == 1

    def read(self, _stream=0):
        return _command({"find": "counts", "filter": {"_id": 0}})

    def large_read(self):
        return _command({"find": "blobs", "filter": {"part": 1}})

    def shape(self, number, _stream):
        return _command({"find": "counts", "filter": dict.fromkeys(fields_of(number), 1)})

    def opening(self, length):
        """The first bytes of a request of that length."""
        return struct.pack("<iiii", length, 1, 0, wire.OP_MSG)

    def monsters(self):
        zeros = wire.frame(wire.OP_MSG, bytes(100_000_000))
        deep = wire.with_field({"find": "counts", "$db": "app"}, "filter", wire.nested(100_000))
        bomb = wire.compressed(zeros, size=40_000_000)
        return [bomb, self.opening(2**31 - 1), wire.message(wire.body(deep))]


def _command(document):
    return wire.message(wire.body({**document, "$db": "app"}))
