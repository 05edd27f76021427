"""Runs the steps of tests/e2e/cql/drivers.py with the Python driver, on protocol 5 and lz4."""

import functools
import sys

from cassandra.policies import ConstantReconnectionPolicy
from cassandra.query import BatchStatement

from launcher.cql import connect


def run(session, prepare, kind, text="", *values):
    metadata = session.cluster.metadata
    if kind == "hosts":
        return " ".join(host.address for host in metadata.all_hosts())
    if kind == "key":
        return metadata.keyspaces["blog"].tables[text].partition_key[0].name
    if kind == "batch":
        statement = BatchStatement()
        for value in values:
            statement.add(prepare(text), [value])
    else:
        statement = prepare(text).bind(values) if kind == "prepared" else text
    return f"rows {len(session.execute(statement).all())}"


def main(host, port, user, password):
    eager = ConstantReconnectionPolicy(0.2, max_attempts=None)
    with connect(
        host, int(port), user=user, password=password, reconnection_policy=eager
    ) as session:
        session.set_keyspace("blog")
        session.default_fetch_size = 2
        prepare = functools.cache(session.prepare)
        for step in sys.stdin:
            try:
                print(run(session, prepare, *step.rstrip("\n").split("\t")), flush=True)
            except Exception as error:
                print("error", repr(error), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
