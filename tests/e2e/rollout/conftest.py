"""One server of each engine, shared by all tests. Each test has a database or table of its own."""

import pytest

from e2e.rollout.road import Road
from launcher import cql, dynamodb, mongodb


@pytest.fixture(scope="session")
def mongod():
    with mongodb.standalone() as deployment:
        yield deployment


@pytest.fixture(scope="session")
def cassandra():
    with cql.cluster() as deployment:
        yield deployment


@pytest.fixture(scope="session")
def dynoxide():
    with dynamodb.dynoxide() as endpoint:
        yield endpoint


@pytest.fixture
def shop(mongod):
    """A direct connection to an emptied `shop`, whose users have an index on `email` alone."""
    with mongod.client() as client:
        client.drop_database("shop")
        client.shop.users.create_index("email")
        client.shop.users.insert_many(
            {"_id": n, "email": f"u{n}@example.com", "pin": f"p{n}", "age": n} for n in range(50)
        )
        yield client.shop


@pytest.fixture
def road(new_gateway, tmp_path):
    return Road(new_gateway, tmp_path)


@pytest.fixture
def observe(road, mongod, shop):
    """Records what a function does with the database `shop`."""

    def observe(traffic, *flags):
        with road.observing(mongod, *flags) as gateway, mongod.client(gateway.address) as client:
            traffic(client.shop)

    return observe
