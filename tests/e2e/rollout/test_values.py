"""Marker values, sent in every position, appear in nothing that shapegate writes."""

import re
from contextlib import suppress
from signal import SIGTERM

from botocore.exceptions import ClientError
from bson import Binary, Code, Regex
from cassandra import RequestValidationException
from cassandra.protocol import SyntaxException
from pymongo.errors import OperationFailure

from launcher import cql
from launcher.dynamodb import Endpoint
from launcher.ports import HOST

TEXT, NUMBER = "qzmarkerqz", 918273645


def assert_no_marker(road, engine, traffic):
    """Observes without a map, and then enforces the learned one."""
    written = []
    for mode, flags in [("observe", []), ("enforce", ["--map", road.map])]:
        gateway = road.serve(engine, *flags, mode=mode)
        traffic(gateway)
        written += [gateway.get(page) for page in ("/", "/metrics", "/api/shapes")]
        gateway.stop(SIGTERM)
        written += [gateway.process.stdout(), gateway.process.stderr(), road.recording.read_text()]
        written += [road.run("learn").stdout, road.map.read_text()]
        written += [road.run("check", status=1).stdout, road.run("report").stdout]
    assert len(road.patterns()) >= 4
    assert re.findall(f"(?i).{{0,80}}(?:{TEXT}|{NUMBER}).{{0,20}}", "\n".join(written)) == []


def test_mongodb(road, mongod, shop):
    values = [TEXT, NUMBER, [TEXT], {TEXT: NUMBER}, Regex(TEXT), Binary(TEXT.encode())]
    filters = [{"email": value} for value in values]
    filters += [{"pin": {op: TEXT}} for op in ("$ne", "$gt", "$regex", "$not", "$type")]
    filters += [
        {"$or": [{"age": {"$in": values}}, {"tags": {"$elemMatch": {"name": TEXT}}}]},
        {"age": {"$mod": [NUMBER, 1]}, "tags": {"$size": NUMBER}, "$comment": TEXT},
        {"$expr": {"$eq": ["$pin", {"$concat": [TEXT, {"$literal": f"${TEXT}"}]}]}},
        {"$where": f"this.pin == '{TEXT}'"},
        {"$text": {"$search": TEXT}},
        {"$jsonSchema": {"properties": {"pin": {"enum": [TEXT]}}}},
        {f"prefs.{TEXT}@example.com": 1, f"items.{NUMBER}": 1},
    ]
    stages = [
        {"$addFields": {"a": TEXT, "b": {"$cond": [{"$gt": ["$age", NUMBER]}, TEXT, [NUMBER]]}}},
        {"$group": {"_id": TEXT, "sum": {"$sum": NUMBER}}},
        {"$lookup": {"from": "users", "pipeline": [{"$match": {"email": TEXT}}], "as": "same"}},
        {"$project": {"day": {"$dateToString": {"date": "$at", "format": TEXT}}}},
        {"$bucket": {"groupBy": "$age", "boundaries": [0, NUMBER], "default": TEXT}},
        {"$set": {"a": {"$function": {"body": Code(f"() => '{TEXT}'"), "args": [], "lang": "js"}}}},
        {"$limit": NUMBER},
    ]
    changes = [{"$set": {f"prefs.{TEXT}": TEXT}}, {"$push": {"tags": TEXT}}, {"$inc": {"a": TEXT}}]
    commands = [{"find": "users", "filter": query, "comment": TEXT} for query in filters]
    commands += [{"aggregate": "users", "pipeline": [stage], "cursor": {}} for stage in stages]
    commands += [{"update": "users", "updates": [{"q": {"_id": 1}, "u": u}]} for u in changes]
    commands += [
        # The second is a duplicate, and the server's error quotes it.
        {"insert": "users", "documents": [{"_id": TEXT, TEXT: NUMBER}] * 2},
        {"find": "users", "filter": {"_id": 1}, "skip": NUMBER, "hint": TEXT},
        {"delete": "users", "deletes": [{"q": {"_id": TEXT}, "limit": 1}]},
        {"distinct": "users", "key": "pin", "query": {"email": TEXT}},
    ]

    def traffic(gateway):
        with mongod.client(gateway.address, appname=TEXT) as client:
            for command in commands:
                with suppress(OperationFailure):
                    client.shop.command(command)

    assert_no_marker(road, mongod, traffic)


def test_cql(road, cassandra):
    with cassandra.direct() as session:
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        session.execute(f"CREATE KEYSPACE marks WITH replication = {replication}")
        session.execute(
            "CREATE TABLE marks.t (k text, c int, v text, m map<text, int>, PRIMARY KEY (k, c))"
        )
    key = f"k = '{TEXT}' AND c = {NUMBER}"
    statements = [
        f"INSERT INTO marks.t (k, c, m) VALUES ('{TEXT}', {NUMBER}, {{'{TEXT}': {NUMBER}}})",
        f"""INSERT INTO marks.t JSON '{{"k": "{TEXT}", "c": {NUMBER}}}'""",
        f"SELECT * FROM marks.t WHERE k IN ($${TEXT}$$) AND c > {NUMBER} LIMIT {NUMBER} -- {TEXT}",
        f"SELECT * FROM marks.t WHERE m['{TEXT}'] = {NUMBER} ALLOW FILTERING",
        f"SELECT * FROM marks.t WHERE token(k) > token('{TEXT}')",
        f"UPDATE marks.t SET m['{TEXT}'] = {NUMBER} WHERE {key} IF v = '{TEXT}'",
        f"BEGIN BATCH DELETE FROM marks.t USING TIMESTAMP {NUMBER} WHERE {key}; APPLY BATCH",
        f"SELECT * FROM marks.t WHERE k = 'a' AND c = '{TEXT}'",
        f"SELECT '{TEXT}",
        f"{TEXT} is no statement",
        f"ALTER TABLE marks.t WITH comment = '{TEXT}'",
        f"CREATE ROLE IF NOT EXISTS marked WITH PASSWORD = '{TEXT}'",
    ]

    def traffic(gateway):
        with cql.connect(HOST, gateway.port) as session:
            bound = session.prepare("SELECT * FROM marks.t WHERE k = ? AND c = ?")
            for statement in [bound.bind([TEXT, NUMBER]), *statements]:
                with suppress(RequestValidationException, SyntaxException):
                    session.execute(statement)

    assert_no_marker(road, cassandra, traffic)


def test_dynamodb(road, dynoxide):
    dynoxide.client().create_table(
        TableName="marks",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "k", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "k", "AttributeType": "S"}],
    )
    text, number = {"S": TEXT}, {"N": str(NUMBER)}
    item = {"TableName": "marks", "Key": {"k": text}}
    table = {"TableName": "marks", "ExpressionAttributeValues": {f":{TEXT}": text}}
    legacy = {"v": {"ComparisonOperator": "GT", "AttributeValueList": [number]}}
    requests = [
        ("put_item", {"TableName": "marks", "Item": {"k": text, TEXT: {"M": {TEXT: number}}}}),
        ("get_item", item),
        ("get_item", item | {"Key": {"k": number}}),
        ("query", table | {"KeyConditionExpression": f"k = :{TEXT}"}),
        ("query", table | {"KeyConditionExpression": f"k = = :{TEXT}"}),
        ("scan", table | {"FilterExpression": f"contains(v[{NUMBER}], :{TEXT})"}),
        ("scan", {"TableName": "marks", "ScanFilter": legacy, "ExclusiveStartKey": {"k": text}}),
        ("update_item", item | table | {"UpdateExpression": f"SET {TEXT} = :{TEXT}"}),
        ("delete_item", item | table | {"ConditionExpression": f"v = :{TEXT}"}),
        ("batch_get_item", {"RequestItems": {"marks": {"Keys": [{"k": text}]}}}),
        ("execute_statement", {"Statement": f"SELECT * FROM marks WHERE k = '{TEXT}'"}),
        ("execute_statement", {"Statement": f"SELECT * FROM marks WHERE v > {NUMBER}"}),
        ("execute_statement", {"Statement": f"INSERT INTO marks VALUE {{'k': '{TEXT}2'}}"}),
        ("execute_statement", {"Statement": f"{TEXT} is no statement"}),
    ]

    def traffic(gateway):
        client = Endpoint(gateway.address).client()
        for operation, parameters in requests:
            with suppress(ClientError):
                getattr(client, operation)(**parameters)

    assert_no_marker(road, dynoxide, traffic)
