"""Starts an engine, prints its address as one line of JSON, and runs until stdin closes."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator

from launcher import cql, dynamodb, mongodb


@contextlib.contextmanager
def _mongodb(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    with mongodb.TOPOLOGIES[options.topology](options.version) as deployment:
        yield {"upstream": deployment.upstream, "uri": deployment.uri()}


@contextlib.contextmanager
def _cassandra(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    with cql.cluster(options.nodes, options.version) as deployment:
        yield {"upstream": deployment.upstream, "user": cql.USER, "password": cql.PASSWORD}


@contextlib.contextmanager
def _dynamodb(_: argparse.Namespace) -> Iterator[dict[str, str]]:
    with dynamodb.dynoxide() as endpoint:
        yield {"upstream": endpoint.upstream, "endpoint": endpoint.url}


def _parser() -> argparse.ArgumentParser:
    """Each engine's `start` yields what to print: at least the gateway's `upstream`."""
    parser = argparse.ArgumentParser(prog="tests/launch.py", description=__doc__)
    engines = parser.add_subparsers(required=True, metavar="ENGINE")

    engine = engines.add_parser("mongodb", help="mongod, a replica set or a sharded cluster")
    engine.add_argument("--topology", choices=mongodb.TOPOLOGIES, default="standalone")
    engine.add_argument("--version", choices=mongodb.VERSIONS, default=mongodb.DEFAULT_VERSION)
    engine.set_defaults(start=_mongodb)

    engine = engines.add_parser("cassandra", help="one node or a cluster, with a login")
    engine.add_argument("--nodes", type=int, default=1)
    engine.add_argument("--version", choices=cql.VERSIONS, default=cql.DEFAULT_VERSION)
    engine.set_defaults(start=_cassandra)

    engines.add_parser("dynamodb", help="dynoxide, in memory").set_defaults(start=_dynamodb)

    return parser


def main() -> None:
    options = _parser().parse_args()
    with contextlib.suppress(KeyboardInterrupt), options.start(options) as addresses:
        print(json.dumps(addresses), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
