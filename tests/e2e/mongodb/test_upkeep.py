"""What drivers, ODMs and shells send on their own needs no pattern."""

import gridfs
import pytest
from pymongo.server_api import ServerApi

from e2e.mongodb.cases import verdict

ACCESS_MAP = "version: 1"

ON_ADMIN = [
    {"ping": 1},
    {"buildInfo": 1},
    {"buildinfo": 1},
    {"connectionStatus": 1},
    {"whatsmyuri": 1},
    {"listDatabases": 1, "nameOnly": True},
    {"getParameter": 1, "featureCompatibilityVersion": 1},
    {"getLog": "startupWarnings"},
    {"startSession": 1},
    {"refreshSessions": []},
    {"endSessions": []},
]
ON_A_DATABASE = [
    {"create": "things", "validator": {"$jsonSchema": {"required": ["name"]}}},
    {"createIndexes": "things", "indexes": [{"key": {"name": 1}, "name": "name_1"}]},
    {"create": "named", "viewOn": "things", "pipeline": [{"$match": {"name": {"$ne": None}}}]},
    {"listCollections": 1, "filter": {"name": "things"}, "nameOnly": True},
    {"listIndexes": "things"},
]


@pytest.mark.on("replica_set", "mongos")
def test_upkeep_passes_an_empty_map(gateway, client, direct):
    assert [c for c in ON_ADMIN if verdict(client.admin, c) != "allow"] == []
    assert [c for c in ON_A_DATABASE if verdict(client.scratch, c) != "allow"] == []
    assert client.admin.atlascli.count_documents({"managedClusterType": "local"}) == 0
    metrics = gateway.metrics()
    assert metrics.requests() == metrics.requests(pattern="system", verdict="allowed")


def test_other_commands_need_a_pattern(client):
    commands = [{"fsync": 1}, {"setParameter": 1, "quiet": False}, {"killOp": 1, "op": 0}]
    assert [verdict(client.admin, command) for command in commands] == ["unmapped"] * 3


@pytest.mark.on("mongod", "mongos")
def test_statistics_can_be_read_without_a_map(serve, connect):
    client = connect(serve())
    commands = [{"dbStats": 1}, {"collStats": "users"}, {"serverStatus": 1}, {"listCommands": 1}]
    assert [c for c in commands if verdict(client.shop, c) != "allow"] == []


def test_gridfs_works(serve, connect, direct):
    bucket = gridfs.GridFSBucket(connect(serve()).scratch, chunk_size_bytes=1000)
    content = bytes(range(256)) * 1000
    file_id = bucket.upload_from_stream("report", content)
    assert bucket.open_download_stream_by_name("report").read() == content
    bucket.delete(file_id)
    assert direct.scratch.fs.chunks.count_documents({}) == 0


def test_a_client_of_the_strict_stable_api_is_probed_for(serve, connect):
    shop = connect(serve(), server_api=ServerApi("1", strict=True, deprecation_errors=True)).shop
    assert verdict(shop, {"find": "users", "filter": {"country": "C7"}}) == "allow"
    assert verdict(shop, {"find": "users", "filter": {"name": "User 7"}}) == "scan"
