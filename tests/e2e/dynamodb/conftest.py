import os
from dataclasses import replace

import pytest

from e2e.dynamodb.tables import create_table
from launcher.dynamodb import REGION, Key, dynoxide


@pytest.fixture(scope="session", autouse=True)
def _no_real_aws():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in Key().environment().items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def engine():
    with dynoxide() as endpoint:
        yield endpoint


@pytest.fixture
def shop(engine):
    """A direct client, and an empty table `shop` that no gateway has seen described."""
    client = engine.client()
    create_table(client, "shop")
    yield client
    for table in client.list_tables()["TableNames"]:
        client.delete_table(TableName=table)


@pytest.fixture
def front(new_gateway, engine):
    """Starts a gateway, and returns it with the endpoint that it gives applications.

    With `resign`, applications sign with that key, and the gateway with the upstream's.
    """

    def start(access_map=None, *, upstream=engine, mode="enforce", resign=None, **settings):
        gateway = new_gateway()
        door = {"upstream": upstream.upstream, "listen": gateway.address, "mode": mode}
        if access_map is not None:
            gateway.map_file.write_text(access_map)
            door["map"] = gateway.map_file.name
        if resign is not None:
            (gateway.folder / "keys").write_text(f"{resign.id}:{resign.secret}\n")
            settings |= {"resign_keys": "keys", "region": REGION}
        limits = settings.pop("limits", {})
        upstreams = [door | {"dynamodb": settings}]
        config = {"version": 1, "admin": gateway.admin, "limits": limits, "upstreams": upstreams}
        gateway.serve_config(config, env=upstream.key.environment())
        return gateway, replace(upstream, address=gateway.address, key=resign or upstream.key)

    return start
