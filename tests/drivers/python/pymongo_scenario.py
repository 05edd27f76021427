"""The scenario of tests/e2e/mongodb/test_drivers.py, on pymongo."""

import json
import sys

from pymongo import MongoClient, ReturnDocument
from pymongo.errors import OperationFailure


def customer(n):
    return {"_id": n, "email": f"c{n}@example.com", "passwordHash": f"h{n}", "credit": 100}


def order(n):
    return {"_id": n, "customer": n % 5, "total": n, "status": "new"}


def outcome(collection, query):
    try:
        collection.find_one(query)
    except OperationFailure as error:
        return {"code": error.code, "message": error.details["errmsg"]}
    return "answered"


def scenario(client):
    customers, orders = client.store.customers, client.store.orders
    customers.create_index("email")
    orders.create_index("customer")
    customers.insert_many(map(customer, range(5)))
    yield "inserted", len(orders.insert_many(map(order, range(250))).inserted_ids)
    yield "login", customers.find_one({"email": "c1@example.com", "passwordHash": "h1"})["_id"]
    paged = orders.find({"customer": 2}, batch_size=7).sort("total", -1)
    yield "paged", [row["total"] for row in paged]
    yield "counted", orders.count_documents({"customer": 2})
    paid = {"$set": {"status": "paid"}}
    yield "updated", orders.update_many({"customer": 3}, paid).modified_count
    yield "statuses", orders.distinct("status", {"customer": 3})
    by_status = {"$group": {"_id": "$status", "spent": {"$sum": "$total"}}}
    groups = orders.aggregate([{"$match": {"customer": 4}}, by_status])
    yield "spent", [group["spent"] for group in groups]

    with orders.watch() as changes, client.start_session() as session:
        with session.start_transaction():
            orders.insert_one(order(250), session=session)
            charged = customers.find_one_and_update(
                {"_id": 0},
                {"$inc": {"credit": -30}},
                return_document=ReturnDocument.AFTER,
                session=session,
            )
        yield "credit", charged["credit"]
        yield "changed", next(changes)["documentKey"]["_id"]
    yield "deleted", orders.delete_many({"customer": 1}).deleted_count

    injected = {"email": "c1@example.com", "passwordHash": {"$ne": None}}
    yield "injection", outcome(customers, injected)
    yield "scan", outcome(orders, {"total": 7})
    yield "afterwards", orders.count_documents({"customer": 0})


with MongoClient(sys.argv[1]) as client:
    print(json.dumps(dict(scenario(client))))
