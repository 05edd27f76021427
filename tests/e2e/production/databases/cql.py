import struct
from contextlib import ExitStack, contextmanager

import lz4.block
from cassandra.policies import ConstantReconnectionPolicy, FallthroughRetryPolicy
from cassandra.query import BatchStatement, BatchType

from e2e.cql import wire
from e2e.cql.wire import long_bytes, short_bytes
from e2e.production.databases.base import BLOB, BLOBS, BaseWire, Database, fields_of
from launcher import cql
from launcher.ports import HOST

ADD_ONE = "UPDATE app.counts SET hits = hits + 1 WHERE id = ?"
COUNT = "SELECT id, hits FROM app.counts WHERE id = ?"
PAGES = "SELECT id FROM app.blobs WHERE part = ?"
PATTERNS = f"""
  add-one: {{ cql: "{ADD_ONE}" }}
  count: {{ cql: "{COUNT}" }}
  blobs: {{ cql: "{PAGES}" }}
"""
SCHEMA = [
    "CREATE KEYSPACE app WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TABLE app.counts (id bigint PRIMARY KEY, hits counter)",
    "CREATE TABLE app.blobs (part int, id int, body text, PRIMARY KEY (part, id))",
]


@contextmanager
def running(folder, authority):
    tls = {
        **dict.fromkeys(["enabled", "optional", "require_client_auth"], True),
        "ssl_context_factory": {
            "class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"
        },
        "keystore": str(authority.issue().both),
        "truststore": str(authority.file),
    }
    with cql.cluster(client_encryption_options=tls, durable=True) as deployment:
        with deployment.direct() as session:
            for statement in SCHEMA:
                session.execute(statement)
            for n in range(BLOBS):
                session.execute(
                    "INSERT INTO app.blobs (part, id, body) VALUES (1, %s, %s)", [n, BLOB]
                )
        [node] = deployment.nodes
        address = f"{node.host}:{deployment.port}"
        yield Database("cql", "cql", address, address, node.process, PATTERNS, Driver, Wire)


class Driver(ExitStack):
    def __init__(self, port, trust=None, host=HOST):
        super().__init__()
        connecting = cql.connect(
            host,
            port,
            schema_metadata_enabled=False,
            reconnection_policy=ConstantReconnectionPolicy(0.1, max_attempts=None),
            idle_heartbeat_interval=1,
            ssl_context=trust and trust.context(),
        )
        self.session = self.enter_context(connecting)
        # A connection that is cut in its handshake is given up only at this timeout.
        self.session.cluster.connect_timeout = 5
        self._add_one, self._count, self._pages = map(self._prepare, [ADD_ONE, COUNT, PAGES])

    def add_one(self, key):
        self.session.execute(self._add_one, [key])

    def add_one_to_each(self, keys):
        batch = BatchStatement(BatchType.COUNTER, FallthroughRetryPolicy())
        for key in keys:
            batch.add(self._add_one, [key])
        self.session.execute(batch)

    def count(self, key):
        found, hits = self.session.execute(self._count, [key]).one() or (key, 0)
        assert found == key
        return hits

    def scan(self):
        return list(self.session.execute("SELECT id FROM app.counts LIMIT 1"))

    def pages(self):
        return [row.id for row in self.session.execute(self._pages, [1])]

    def _prepare(self, text):
        statement = self.session.prepare(text)
        statement.retry_policy, statement.fetch_size = FallthroughRetryPolicy(), 2
        return statement


class Wire(BaseWire):
    LARGEST = 32_000_000

    def greet(self):
        options = ["CQL_VERSION", "3.0.0", "COMPRESSION", "lz4"]
        assert self.ask(_envelope(wire.STARTUP, b"\0\2" + b"".join(map(short_bytes, options))))
        assert self.ask(_envelope(wire.AUTH_RESPONSE, long_bytes(f"\0{cql.USER}\0{cql.PASSWORD}")))

    def receive(self):
        opcode, length = struct.unpack(">4xBi", self.take(9))
        self.take(length)
        return opcode != wire.ERROR

    def read(self, stream=0):
        return _query(COUNT.replace("?", "0"), stream)

    def large_read(self):
        return _query("SELECT * FROM app.blobs WHERE part = 1")

    def shape(self, number, stream):
        tests = "".join(f" AND {field} = 1" for field in fields_of(number))
        return _query(f"SELECT * FROM app.counts WHERE id = 0{tests}", stream)

    def opening(self, length):
        return struct.pack(">BBhBi", 4, 0, 0, wire.QUERY, length)

    def monsters(self):
        zeros = lz4.block.compress(bytes(200_000_000), store_size=False)
        bombs = [struct.pack(">i", size) + zeros for size in (200_000_000, 30_000_000)]
        return [
            *(_envelope(wire.QUERY, bomb, flags=wire.COMPRESSED) for bomb in bombs),
            self.opening(2**31 - 1),
            _query(COUNT.replace("?", "[" * 100_000)),
        ]


def _query(text, stream=0):
    return _envelope(wire.QUERY, long_bytes(text) + b"\0\1\0", stream)


def _envelope(opcode, body, stream=0, flags=0):
    return struct.pack(">BBhBi", 4, flags, stream, opcode, len(body)) + body
