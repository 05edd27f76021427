"""The three engines behind one interface, so that each scenario is written once.

Each holds `counts`, a counter for each key, and `blobs`, enough to fill any socket's buffers.
Each module has:

- `running(folder, authority)`, which yields a `Database`;
- `Driver(port, trust)`, the real driver: `add_one(key)`, `count(key)`, `scan()`, `pages()`;
- `Wire(socket)`, a bare client: `greet()`, `receive()`, and the bytes of various requests.
"""

from e2e.production.databases import cql, dynamodb, mongodb

ENGINES = {"mongodb": mongodb, "cql": cql, "dynamodb": dynamodb}
