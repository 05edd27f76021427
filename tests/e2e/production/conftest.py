"""Every test that asks for `database` or `serve` runs once on each engine."""

import resource
from contextlib import ExitStack

import pytest

from e2e.dynamodb.conftest import _no_real_aws  # noqa: F401
from e2e.production.certificates import Authority
from e2e.production.databases import ENGINES
from e2e.production.front import Front


@pytest.fixture(scope="session", autouse=True)
def _many_descriptors():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session", params=ENGINES)
def database(request, authority, tmp_path_factory):
    with ENGINES[request.param].running(tmp_path_factory.mktemp("data"), authority) as database:
        yield database


@pytest.fixture
def stack(new_gateway):
    """What is entered here closes before the gateways stop."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(database, new_gateway, stack):
    return lambda **settings: stack.enter_context(Front(new_gateway(), database, **settings))
