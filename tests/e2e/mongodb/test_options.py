"""What a configuration can turn on: comments, sampled cost, and fixed ports."""

import pytest

from e2e.mongodb.wire import Connection

ACCESS_MAP = """
version: 1
rules: { unmapped: warn }
patterns:
  by-country:
    mongodb: { find: shop.users, filter: { country: <string>, name: <string> } }
  add-note:
    mongodb: { insert: scratch.notes }
"""
# Sixty users live there, and one of them has this name.
ONE_OF_SIXTY = {"country": "C7", "name": "User 7"}


@pytest.fixture
def configured(deployment, new_gateway):
    def configured(options):
        gateway = new_gateway()
        gateway.map_file.write_text(ACCESS_MAP)
        upstream = {
            "upstream": deployment.upstream,
            "listen": gateway.address,
            "mode": "enforce",
            "map": gateway.map_file.name,
            "mongodb": options(gateway) if callable(options) else options,
        }
        return gateway.serve_config({"version": 1, "admin": gateway.admin, "upstreams": [upstream]})

    return configured


@pytest.mark.parametrize("compression", [{}, {"compressors": "zlib"}], ids=["plain", "zlib"])
def test_a_command_with_no_comment_gets_its_patterns_name(configured, connect, direct, compression):
    client = connect(configured({"comment": True}), **compression)
    direct.scratch.command("profile", 2)
    try:
        client.scratch.notes.insert_many([{"_id": n} for n in range(3)])
        client.scratch.notes.insert_one({"_id": 3}, comment="mine")
        assert client.scratch.notes.delete_one({"_id": 0}).deleted_count == 1
    finally:
        direct.scratch.command("profile", 0)

    writes = direct.scratch.system.profile.find({"op": {"$in": ["insert", "remove"]}})
    assert [write["command"].get("comment") for write in writes] == ["add-note", "mine", None]
    assert direct.scratch.notes.distinct("_id") == [1, 2, 3]


@pytest.mark.on("mongod", "mongos")
def test_sampled_reads_count_what_they_examine(configured, connect, direct):
    gateway = configured({"sample_cost": "100%"})
    client = connect(gateway, maxPoolSize=1)
    for _ in range(3):
        assert [user["_id"] for user in client.shop.users.find(ONE_OF_SIXTY)] == [7]
    # On the same connection, so it is answered after the last sample.
    client.scratch.notes.insert_one({})

    metrics = gateway.metrics()
    assert metrics.total("shapegate_examined_samples_total") == 3
    # On shards, the server also examines what a moved chunk has left behind.
    own = direct.shop.users.find(ONE_OF_SIXTY).explain()["executionStats"]
    for kind, total in [("keys", "totalKeysExamined"), ("documents", "totalDocsExamined")]:
        counted = metrics.total("shapegate_examined_total", pattern="by-country", kind=kind)
        assert counted == 3 * own[total] >= 3 * 60
    assert direct.scratch.notes.count_documents({}) == 1


@pytest.mark.on("replica_set")
def test_members_get_the_ports_that_are_configured(configured, deployment):
    members = deployment.addresses
    gateway = configured(lambda gateway: {"members": {members[-1]: gateway.ports[6]}})

    with Connection(gateway.address) as connection:
        hello = connection.command({"hello": 1}, "admin")
    ports = [int(host.rpartition(":")[2]) for host in hello["hosts"]]
    assert ports == [gateway.ports[0], gateway.ports[1], gateway.ports[6]]
