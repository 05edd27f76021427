"""The engines, and one gateway under traffic, shared by all tests here."""

import pytest

from e2e.watch.scene import Scene, stock
from launcher import dynamodb, mongodb
from launcher.gateway import Gateway


@pytest.fixture(scope="session")
def mongod():
    with mongodb.standalone() as deployment:
        yield deployment


@pytest.fixture(scope="session")
def dynoxide():
    with dynamodb.dynoxide() as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def scene(mongod, dynoxide):
    stock(mongod, dynoxide)
    with Gateway() as gateway:
        scene = Scene(gateway, mongod, dynoxide)
        with scene.mongo:
            yield scene
        assert "panicked" not in gateway.process.stderr()
