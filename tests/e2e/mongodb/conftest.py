"""Three deployments that hold the shop of the case file, shared by all tests.

Tests leave `shop` as it is, and write to `scratch`, which is emptied for each.
"""

from contextlib import ExitStack, contextmanager

import pytest

from e2e.mongodb.cases import build_shop
from e2e.mongodb.wire import Connection
from launcher import mongodb

# Each is split in two at this key. The other collections stay on one shard.
SHARD_KEYS = {
    "users": {"email": "user2"},
    "orders": {"number": "ORD-3"},
    "products": {"sku": "SKU-2"},
    "reviews": {"_id": 2000},
}


@pytest.fixture(scope="session")
def mongod():
    with mongodb.standalone() as deployment, deployment.client() as client:
        build_shop(client)
        yield deployment


@pytest.fixture(scope="session")
def replica_set():
    with mongodb.replica_set() as deployment, deployment.client(w=3) as client:
        build_shop(client)
        deployment.add_user("reader", "read", "shop")
        deployment.add_user("writer", "readWrite", "shop")
        yield deployment


@pytest.fixture(scope="session")
def mongos():
    with mongodb.sharded() as deployment, deployment.client() as client:
        client.admin.command("enableSharding", "shop", primaryShard="shard0")
        build_shop(client)
        for name, middle in SHARD_KEYS.items():
            client.admin.command("shardCollection", f"shop.{name}", key=dict.fromkeys(middle, 1))
            client.admin.command("split", f"shop.{name}", middle=middle)
            client.admin.command("moveChunk", f"shop.{name}", find=middle, to="shard1")
        yield deployment


@pytest.fixture
def deployment(request):
    """`mongod`, unless the test or its module has `@pytest.mark.on(...)`."""
    return request.getfixturevalue(getattr(request, "param", "mongod"))


def pytest_configure(config):
    config.addinivalue_line("markers", "on(*deployments): run against each of these")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("on"):
        metafunc.parametrize("deployment", marker.args, indirect=True)


@pytest.fixture
def direct(deployment):
    """A client that goes round the gateway."""
    with deployment.client() as client:
        client.drop_database("scratch")
        yield client


@pytest.fixture
def serve(deployment, new_gateway):
    """Starts a gateway in front of the deployment."""
    return lambda **options: new_gateway().serve(deployment.upstream, **options)


@pytest.fixture
def gateway(serve, request):
    """Enforces the module's `ACCESS_MAP`, if it has one."""
    return serve(access_map=getattr(request.module, "ACCESS_MAP", None))


@pytest.fixture
def connect(deployment, new_gateway):
    """Makes clients that are seeded with a gateway alone, and close before it stops."""
    with ExitStack() as clients:
        yield lambda gateway, **options: clients.enter_context(
            deployment.client(gateway.address, **options)
        )


@pytest.fixture
def client(gateway, connect):
    return connect(gateway)


@pytest.fixture
def raw(gateway):
    with Connection(gateway.address) as connection:
        yield connection


@pytest.fixture
def failing(direct):
    """Within `failing("explain", errorCode=8)`, the server does so to every such command."""

    @contextmanager
    def failing(command, mode="alwaysOn", **how):
        data = {"failCommands": [command], **how}
        direct.admin.command("configureFailPoint", "failCommand", mode=mode, data=data)
        try:
            yield
        finally:
            direct.admin.command("configureFailPoint", "failCommand", mode="off")

    return failing
