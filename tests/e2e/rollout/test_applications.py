"""Honest applications are observed, learned and enforced, with new data, and never denied."""

import re

import yaml

from e2e.rollout.applications import cql_blog, parse_server
from e2e.rollout.applications.node import run_script
from launcher import cql
from launcher.dynamodb import Endpoint, Key
from launcher.ports import HOST


def test_parse_server(road, mongod, tmp_path):
    def application(gateway, seed):
        with parse_server.parse_server(f"mongodb://{gateway.address}/parse", tmp_path) as parse:
            parse_server.use(parse, seed)

    assert road.round_trip(mongod, application) == {"unbounded-array"}

    def session_lookup():
        return road.report()["find-session-by-session-token"]

    [scan] = session_lookup()["scans"]
    assert "_session_token" in scan["problem"]
    assert scan["command"] in road.run("report").stdout
    keys = yaml.safe_load(re.search(r"createIndex\((.*)\)", scan["command"])[1])
    with mongod.client() as client:
        client.parse["_Session"].create_index(list(keys.items()))
    road.recording.unlink()
    with road.observing(mongod) as gateway:
        application(gateway, 3)
    assert session_lookup()["scans"] == []


def test_mongoose_with_random_edits(road, mongod):
    def application(gateway, seed):
        run_script("mongoose_blog.cjs", f"mongodb://{gateway.address}/blog", seed)

    assert road.round_trip(mongod, application) == {"unbounded-array"}
    # Hundreds of different edits are a handful of patterns.
    assert len([name for name in road.patterns() if name.startswith("update-")]) <= 4


def test_electrodb_in_a_single_table(road, dynoxide):
    def schema(partition, sort):
        return [
            {"AttributeName": partition, "KeyType": "HASH"},
            {"AttributeName": sort, "KeyType": "RANGE"},
        ]

    dynoxide.client().create_table(
        TableName="tasks",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=schema("pk", "sk"),
        AttributeDefinitions=[
            {"AttributeName": name, "AttributeType": "S"}
            for name in ("pk", "sk", "gsi1pk", "gsi1sk")
        ],
        GlobalSecondaryIndexes=[
            {
                "IndexName": "gsi1",
                "KeySchema": schema("gsi1pk", "gsi1sk"),
                "Projection": {"ProjectionType": "ALL"},
            }
        ],
    )

    def application(gateway, seed):
        url = Endpoint(gateway.address).url
        run_script("electrodb_tasks.cjs", url, seed, env=Key().environment())

    assert road.round_trip(dynoxide, application) == {"unbounded-array"}
    assert [p["allow"] for p in road.patterns().values() if "allow" in p] == [["scan"]]


def test_a_cql_application(road, cassandra):
    with cassandra.direct() as session:
        for statement in cql_blog.SCHEMA:
            session.execute(statement)

    def application(gateway, seed):
        with cql.connect(HOST, gateway.port) as session:
            cql_blog.use(session, seed)

    assert road.round_trip(cassandra, application) == {"inline-literals", "unbounded-array"}
    excuses = [p["allow"] for p in road.patterns().values() if "allow" in p]
    assert excuses == [["allow-filtering", "scan"]]
