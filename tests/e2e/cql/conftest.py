"""One node that holds the blog of the case file, and a cluster of two, shared by all tests."""

import os
from contextlib import ExitStack

import pytest

from e2e.cql.cases import build_blog
from e2e.cql.wire import Connection
from launcher import cql
from launcher.ports import HOST


@pytest.fixture(scope="session")
def cassandra():
    with cql.cluster(1) as deployment:
        with deployment.direct() as session:
            build_blog(session)
        yield deployment


@pytest.fixture(scope="session")
def ring():
    """Two nodes, each with all of `blog.notes`. `CASSANDRA_VERSION=4.1` tries that release."""
    with cql.cluster(2, os.environ.get("CASSANDRA_VERSION", cql.DEFAULT_VERSION)) as deployment:
        with deployment.direct() as session:
            replication = {"class": "SimpleStrategy", "replication_factor": 2}
            session.execute(f"CREATE KEYSPACE blog WITH replication = {replication}")
            session.execute(
                "CREATE TABLE blog.notes (author text, id text, PRIMARY KEY (author, id))"
            )
        yield deployment


@pytest.fixture(scope="session")
def direct(cassandra):
    """A session that goes round the gateway."""
    with cassandra.direct(schema_metadata_enabled=False) as session:
        yield session


@pytest.fixture
def serve(cassandra, new_gateway):
    """Starts a gateway in front of the one node."""
    return lambda *flags, **options: new_gateway().serve(cassandra.upstream, *flags, **options)


@pytest.fixture
def gateway(serve, request):
    """Enforces the module's `ACCESS_MAP`, if it has one."""
    return serve(access_map=getattr(request.module, "ACCESS_MAP", None))


@pytest.fixture
def clients(new_gateway):
    """What is entered here closes before the gateways stop."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def connect(clients):
    """Makes sessions of the Python driver that know of a gateway alone."""

    def connect(gateway, **options):
        options = {"schema_metadata_enabled": False} | options
        return clients.enter_context(cql.connect(HOST, gateway.port, **options))

    return connect


@pytest.fixture
def session(gateway, connect):
    return connect(gateway)


@pytest.fixture
def dial(clients):
    """Makes bare connections to a gateway, on which nothing has been sent."""
    return lambda gateway, *dialect: clients.enter_context(Connection(HOST, gateway.port, *dialect))


@pytest.fixture
def raw(gateway, dial):
    return dial(gateway).log_in()
