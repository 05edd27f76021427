"""Transactions, `bulkWrite`, and commands that destroy."""

import pytest
from pymongo import DeleteMany, DeleteOne, InsertOne, UpdateOne
from pymongo.errors import ClientBulkWriteException, OperationFailure
from pymongo.server_api import ServerApi

from e2e.mongodb.cases import verdict
from e2e.mongodb.denials import denied, rule_of

NO_SUCH_TRANSACTION = 251
OPENING = [{"_id": 1, "owner": "ann", "credit": 100}, {"_id": 2, "owner": "bob", "credit": 0}]
PAY = {"$inc": {"credit": 5}}


@pytest.fixture(autouse=True)
def stored(direct):
    """Reads the accounts, round the gateway."""
    direct.scratch.accounts.create_index("owner")
    direct.scratch.accounts.insert_many(OPENING)
    return lambda: list(direct.scratch.accounts.find())


@pytest.mark.on("replica_set", "mongos")
def test_a_transaction_commits_though_its_shapes_are_new(client, stored):
    accounts = client.scratch.accounts
    with client.start_session() as session, session.start_transaction():
        accounts.update_one({"owner": "ann"}, {"$inc": {"credit": -5}}, session=session)
        accounts.find_one_and_update({"owner": "bob"}, PAY, session=session)
        assert accounts.find_one({"owner": "bob"}, session=session)["credit"] == 5
        assert stored() == OPENING
    assert [account["credit"] for account in stored()] == [95, 5]


@pytest.mark.on("replica_set", "mongos")
@pytest.mark.parametrize("api", [None, ServerApi("1", strict=True)], ids=["", "stable API"])
def test_a_denial_in_a_transaction_leaves_nothing_committed(gateway, connect, stored, api):
    client = connect(gateway, server_api=api)
    accounts = client.scratch.accounts
    with client.start_session() as session:
        session.start_transaction()
        accounts.update_one({"owner": "ann"}, PAY, session=session)
        with denied("scan"):
            accounts.update_one({"credit": 0}, PAY, session=session)
        # An application that swallows the denial, and commits.
        with pytest.raises(OperationFailure) as raised:
            session.commit_transaction()
    assert raised.value.code == NO_SUCH_TRANSACTION
    assert stored() == OPENING


@pytest.mark.on("replica_set", "mongos")
def test_a_denied_first_statement_is_not_retried(client, stored):
    accounts, attempts = client.scratch.accounts, []

    def transfer(session):
        attempts.append(session)
        accounts.delete_many({}, session=session)

    with client.start_session() as session:
        with denied("destructive"):
            session.with_transaction(transfer)
        session.with_transaction(lambda s: accounts.update_one({"_id": 2}, PAY, session=s))
    assert len(attempts) == 1
    assert [account["credit"] for account in stored()] == [100, 5]


@pytest.mark.on("mongod", "mongos")
def test_each_member_of_a_bulk_write_is_judged(client, stored):
    accounts = {"namespace": "scratch.accounts"}
    honest = [
        InsertOne({"_id": 1}, namespace="scratch.audit"),
        UpdateOne({"owner": "bob"}, PAY, **accounts),
        DeleteOne({"_id": 1}, **accounts),
    ]
    for rule, dangerous in {
        "scan": UpdateOne({"credit": 0}, PAY, **accounts),
        "server-js": DeleteOne({"$where": "true"}, **accounts),
        "destructive": DeleteMany({}, **accounts),
    }.items():
        with pytest.raises(ClientBulkWriteException) as raised:
            client.bulk_write([*honest, dangerous])
        assert rule_of(raised.value.error) == rule
    assert stored() == OPENING
    result = client.bulk_write(honest)
    assert (result.inserted_count, result.modified_count, result.deleted_count) == (1, 1, 1)


def test_a_bulk_write_matches_the_patterns_of_its_members(serve, connect):
    gateway = serve(
        access_map="""
        version: 1
        patterns:
          audit: { mongodb: { insert: scratch.audit } }
          pay: { mongodb: { update: scratch.accounts, filter: { owner: <string> } } }
        """
    )
    audit = InsertOne({"_id": 1}, namespace="scratch.audit")
    pay = UpdateOne({"owner": "bob"}, PAY, namespace="scratch.accounts")
    connect(gateway).bulk_write([audit, pay])
    metrics = gateway.metrics()
    assert metrics.requests(pattern="audit") == metrics.requests(pattern="pay") == 1


def test_wholesale_removal_is_denied(client, direct, stored):
    out = [{"$match": {"_id": 1}}, {"$out": "accounts"}]
    commands = [
        {"drop": "accounts"},
        {"dropDatabase": 1},
        {"dropIndexes": "accounts", "index": "*"},
        {"deleteIndexes": "accounts", "index": "owner_1"},
        {"delete": "accounts", "deletes": [{"q": {}, "limit": 0}]},
        {"aggregate": "accounts", "pipeline": out, "cursor": {}},
        {"convertToCapped": "accounts", "size": 1},
    ]
    assert [c for c in commands if verdict(client.scratch, c) != "destructive"] == []
    client.scratch.empty.insert_one({})
    with denied("destructive"):
        client.scratch.empty.rename("accounts", dropTarget=True)
    assert stored() == OPENING
    assert "owner_1" in direct.scratch.accounts.index_information()
