"""Requests on the same shop, beyond the case file. Model-written; verdicts measured as there."""

from datetime import UTC, datetime

from bson import Code, DBRef, Decimal128, Int64, MaxKey, MinKey, Regex

DAY = datetime(2024, 2, 1, tzinfo=UTC)
NEXT_DAY = datetime(2024, 2, 2, tzinfo=UTC)
SCRIPT = {"$function": {"body": "function() { return 1 }", "args": [], "lang": "js"}}
ONE_USER = {"$match": {"_id": 42}}
FEW_USERS = {"$match": {"country": "C7"}}
THE_SAME = {"$set": {"currency": "EUR"}}
PLACE = {"type": "Point", "coordinates": [10, 10]}


def find(collection, query, **options):
    return {"find": collection, "filter": query, **options}


def aggregate(collection, *pipeline, **options):
    return {"aggregate": collection, "pipeline": list(pipeline), "cursor": {}, **options}


def update(query, change=THE_SAME, **options):
    return {"update": "orders", "updates": [{"q": query, "u": change, **options}]}


def lookup(collection, local=None, foreign=None, **options):
    fields = {"localField": local, "foreignField": foreign} if local else {}
    return {"$lookup": {"from": collection, **fields, "as": "joined", **options}}


def joined_where(collection, test, *stages, **variables):
    return lookup(collection, let=variables, pipeline=[{"$match": {"$expr": test}}, *stages])


ALLOW = {
    # Ranges, pages and sorts
    "no filter at all": {"find": "users", "limit": 5},
    "limit as a double": find("orders", {}, limit=10.0),
    "limit as a long": find("orders", {}, limit=Int64(10)),
    "limit as a decimal": find("orders", {}, limit=Decimal128("10")),
    "open range": find("orders", {"_id": {"$gte": 4990}}),
    "open date range": find("orders", {"createdAt": {"$lt": datetime(2024, 1, 2, tzinfo=UTC)}}),
    "open string range": find("users", {"email": {"$gt": "user995"}}),
    "descending range": find("orders", {"_id": {"$lt": 20}}, sort={"_id": -1}),
    "first keyset page": find("users", {"email": {"$gt": ""}}, sort={"email": 1}, limit=20),
    "keyset page with a tie-break": find(
        "orders",
        {"$or": [{"createdAt": {"$gt": DAY}}, {"createdAt": DAY, "_id": {"$gt": 7}}]},
        sort={"createdAt": 1},
        limit=20,
    ),
    "popular value, newest first": find("orders", {"status": "paid"}, sort={"_id": -1}, limit=5),
    "not equal, under a limit": find("users", {"email": {"$ne": "a"}}, limit=5),
    "min and max": find("orders", {}, hint="_id_", min={"_id": 10}, max={"_id": 20}),
    "all of a sparse index": find("users", {"phone": {"$exists": True}}),
    "covered": find("users", {"email": "user7@example.com"}, projection={"_id": 0, "email": 1}),
    "soft delete": find("orders", {"userId": 42, "deletedAt": {"$exists": False}}),
    "soft delete by $ne": find("orders", {"userId": 42, "deleted": {"$ne": True}}),
    "long list": find("users", {"_id": {"$in": list(range(-20_000, 100))}}),
    "many branches": find("users", {"$or": [{"_id": n, "age": n} for n in range(300)]}),
    "empty list in a branch": find("users", {"$or": [{"_id": 7}, {"name": {"$in": []}}]}),
    "contradiction": find("users", {"_id": {"$gt": 7, "$lt": 3}}),
    # Operators
    "$all": find("products", {"tags": {"$all": ["tag7", "group7"]}}),
    "$all of $elemMatch": find("orders", {"items": {"$all": [{"$elemMatch": {"sku": "SKU-7"}}]}}),
    "$elemMatch of a value": find("products", {"tags": {"$elemMatch": {"$eq": "tag7"}}}),
    "residual operators": find(
        "orders",
        {
            "userId": 42,
            "items": {"$size": 2},
            "total": {"$mod": [2, 0], "$bitsAllClear": 1, "$type": ["int", "long"]},
            "coupon": {"$not": Regex("^X")},
            "$nor": [{"currency": "USD"}],
            "$jsonSchema": {"required": ["total"]},
            "$comment": "report",
        },
    ),
    "$geoWithin": find("stores", {"location": {"$geoWithin": {"$centerSphere": [[9, 9], 0.02]}}}),
    "$near within a distance": find(
        "stores", {"location": {"$near": {"$geometry": PLACE, "$maxDistance": 200_000}}}
    ),
    "$near under a limit": find("stores", {"location": {"$near": {"$geometry": PLACE}}}, limit=3),
    "text score": find(
        "products",
        {"$text": {"$search": "model17", "$language": "en"}},
        sort={"score": {"$meta": "textScore"}},
    ),
    "escaped prefix": find("users", {"email": Regex(r"^user7@example\.com$")}),
    "\\A prefix": find("users", {"email": Regex(r"\Auser7@")}),
    "quoted prefix": find("users", {"email": Regex(r"^\Quser7@\E")}),
    "prefix and a group": find("users", {"email": Regex(r"^user12[0-9]@.*")}),
    "$regex of a regex": find("users", {"email": {"$regex": Regex("^user123")}}),
    "whole document": find("users", {"_id": 7, "address": {"city": "City7", "zip": "Z7"}}),
    "DBRef": find("users", {"_id": DBRef("users", 7)}),
    "bounds in a value": find("users", {"email": '", {}) [MinKey, MaxKey] COLLSCAN'}),
    "variable": find("users", {"$expr": {"$eq": ["$_id", "$$id"]}}, let={"id": 7}),
    # What only looks like JavaScript
    "$where as an operand": find("users", {"_id": 7, "address": {"$eq": {"$where": "true"}}}),
    "$function as a literal": aggregate("users", ONE_USER, {"$set": {"a": {"$literal": SCRIPT}}}),
    "$function as stored data": update({"_id": -1}, {"$set": {"stage": {"spec": SCRIPT}}}),
    "code as a value": find("users", {"_id": 7, "hook": Code("f()")}),
    # Pipelines
    "limit first": aggregate("orders", {"$limit": 10}, {"$group": {"_id": "$status"}}),
    "page": aggregate("orders", {"$sort": {"_id": 1}}, {"$skip": 20}, {"$limit": 20}),
    "project, then limit": aggregate("orders", {"$project": {"total": 1}}, {"$limit": 10}),
    "set, then limit": aggregate("orders", {"$set": {"a": {"$size": "$items"}}}, {"$limit": 10}),
    "join, then limit": aggregate("orders", lookup("users", "userId", "_id"), {"$limit": 10}),
    "latest, joined": aggregate(
        "orders",
        {"$sort": {"createdAt": -1}},
        {"$limit": 10},
        lookup("users", "userId", "_id"),
        {"$unwind": {"path": "$joined", "preserveNullAndEmptyArrays": True}},
    ),
    "latest per group": aggregate(
        "orders",
        {"$sort": {"status": 1, "createdAt": -1}},
        {"$group": {"_id": "$status", "latest": {"$first": "$createdAt"}}},
    ),
    "count under a limit": aggregate(
        "orders", {"$match": {}}, {"$limit": 10}, {"$group": {"_id": 1, "n": {"$sum": 1}}}
    ),
    "many stages": aggregate(
        "orders",
        {"$match": {"createdAt": {"$gte": DAY, "$lt": NEXT_DAY}}},
        {"$unwind": "$items"},
        {"$setWindowFields": {"sortBy": {"total": 1}, "output": {"rank": {"$rank": {}}}}},
        {"$set": {"day": {"$dateTrunc": {"date": "$createdAt", "unit": "day"}}}},
        {"$unset": ["coupon"]},
        {"$replaceWith": {"$mergeObjects": ["$$ROOT", "$items"]}},
        {"$bucket": {"groupBy": "$total", "boundaries": [0, 100, 500], "default": "more"}},
        {"$sortByCount": "$count"},
    ),
    "$geoNear": aggregate(
        "stores", {"$geoNear": {"near": PLACE, "distanceField": "d", "maxDistance": 200_000}}
    ),
    "$geoNear under a limit": aggregate(
        "stores", {"$geoNear": {"near": PLACE, "distanceField": "d"}}, {"$limit": 3}
    ),
    "$documents": aggregate(1, {"$documents": [{"id": 7}]}, lookup("users", "id", "_id")),
    "$collStats": aggregate("users", {"$collStats": {"count": {}}}),
    "$indexStats": aggregate("users", {"$indexStats": {}}),
    "join on a multikey index": aggregate(
        "products", ONE_USER, lookup("orders", "sku", "items.sku")
    ),
    "join to a view": aggregate("users", ONE_USER, lookup("public_users", "email", "email")),
    "join to nothing": aggregate("users", ONE_USER, lookup("wishlists", "_id", "userId")),
    "join to a clustered key": aggregate("users", ONE_USER, lookup("events", "_id", "_id")),
    "join with more stages": aggregate(
        "users", FEW_USERS, lookup("orders", "_id", "userId", pipeline=[{"$limit": 1}])
    ),
    "join on two fields": aggregate(
        "users",
        ONE_USER,
        joined_where(
            "orders",
            {"$and": [{"$eq": ["$userId", "$$id"]}, {"$gte": ["$createdAt", "$$since"]}]},
            id="$_id",
            since="$createdAt",
        ),
    ),
    "join that converts its variable": aggregate(
        "users",
        ONE_USER,
        joined_where("orders", {"$eq": ["$userId", {"$toInt": "$$id"}]}, id={"$toString": "$_id"}),
    ),
    "join that computes with its variable": aggregate(
        "users",
        ONE_USER,
        joined_where("orders", {"$eq": ["$userId", {"$add": ["$$id", 1]}]}, id="$_id"),
    ),
    "join in a join": aggregate(
        "users",
        ONE_USER,
        lookup("orders", "_id", "userId", pipeline=[lookup("products", "items.sku", "sku")]),
    ),
    "join in a join, by an outer variable": aggregate(
        "users",
        ONE_USER,
        joined_where(
            "orders",
            {"$eq": ["$userId", "$$id"]},
            joined_where("reviews", {"$eq": ["$productId", "$$id"]}),
            id="$_id",
        ),
    ),
    "join by a variable of the command": aggregate(
        "users", ONE_USER, joined_where("orders", {"$eq": ["$userId", "$$id"]}), let={"id": 7}
    ),
    "join to the latest few": aggregate(
        "users", ONE_USER, lookup("orders", pipeline=[{"$sort": {"_id": -1}}, {"$limit": 3}])
    ),
    "join to $documents": aggregate(
        "users", ONE_USER, {"$lookup": {"pipeline": [{"$documents": [{"a": 1}]}], "as": "a"}}
    ),
    "union with $documents": aggregate(
        "users", ONE_USER, {"$unionWith": {"pipeline": [{"$documents": [{"a": 1}]}]}}
    ),
    "union under a limit": aggregate(
        "users", ONE_USER, {"$unionWith": {"coll": "orders", "pipeline": [{"$limit": 3}]}}
    ),
    "latest measurement": find("metrics", {"sensor": "s7"}, sort={"ts": -1}, limit=1),
    "measurements of a day": find("metrics", {"ts": {"$gte": DAY, "$lt": NEXT_DAY}}),
    "clustered key": find("events", {"_id": 7}),
    "clustered, from a key on": find("events", {"_id": {"$gte": 2990}}),
    "view under a limit": find("public_users", {}, limit=5),
    # Counts and writes
    "count with an empty query": {"count": "orders", "query": {}},
    "count of a range": {"count": "orders", "query": {"createdAt": {"$gte": DAY, "$lt": NEXT_DAY}}},
    "count of null": {"count": "users", "query": {"email": None}},
    "update of any one": update({}),
    "update of a list": update({"_id": {"$in": [1, 2]}}, multi=True),
    "upsert": update({"number": "ORD-7"}, {"$setOnInsert": {"total": 1}}, upsert=True),
    "replacement": update({"_id": -1}, {"total": 1}),
    "update by a pipeline": update({"_id": 7}, [{"$set": {"currency": "$currency"}}]),
    "array filters": update(
        {"_id": 7}, {"$inc": {"items.$[i].qty": 0}}, arrayFilters=[{"i.qty": {"$gt": 0}}]
    ),
    "positional update": update({"items.sku": "SKU-7"}, {"$inc": {"items.$.qty": 0}}),
    "$pull": update({"_id": 7}, {"$pull": {"items": {"qty": {"$lt": 0}}}}),
    "oldest of a queue": {"findAndModify": "orders", "sort": {"createdAt": 1}, "update": THE_SAME},
    "a plan, only asked for": {"explain": find("orders", {}), "verbosity": "queryPlanner"},
}

SCAN = {
    "no filter and no limit": {"find": "users"},
    "a batch size is no limit": find("orders", {}, batchSize=5),
    "null limit": find("orders", {}, limit=None),
    "large decimal limit": find("orders", {}, limit=Decimal128("1E+6")),
    "from MinKey": find("users", {"email": {"$gte": MinKey()}}),
    "up to MaxKey": find("users", {"email": {"$lte": MaxKey()}}),
    "from minus infinity": find("orders", {"userId": {"$gte": float("-inf")}}),
    "up to infinity": find("orders", {"userId": {"$lt": float("inf")}}),
    "from the empty string": find("users", {"email": {"$gte": ""}}),
    "empty prefix": find("users", {"email": Regex("^")}),
    "optional prefix": find("users", {"email": Regex("^x?user")}),
    "starred prefix": find("users", {"email": Regex("^x*user")}),
    "class for a prefix": find("users", {"email": Regex("^[a-z]ser7")}),
    "escape for a prefix": find("users", {"email": Regex(r"^\wser7")}),
    "inline flag": find("users", {"email": Regex("^(?i)USER7")}),
    "multiline prefix": find("users", {"email": Regex("^user7", "m")}),
    "spaces for a prefix": find("users", {"email": Regex("^ .*7", "x")}),
    "$type": find("users", {"email": {"$type": "string"}}),
    "$mod": find("orders", {"userId": {"$mod": [999, 7]}}),
    "$not": find("users", {"email": {"$not": {"$eq": "a"}}}),
    "$nor": find("users", {"$nor": [{"email": "a"}]}),
    "$size": find("products", {"tags": {"$size": 9}}),
    "$ne, descending": find("users", {"email": {"$ne": "a"}}, sort={"email": -1}),
    "an empty branch": find("users", {"$or": [{"_id": 7}, {}]}),
    "a walk in a branch": find("users", {"$or": [{"_id": 7}, {"email": Regex("7@")}]}),
    "only a comment": find("users", {"$comment": "hello"}),
    "always true": find("users", {"$expr": True}),
    "a hint that walks": find("orders", {"status": "none"}, hint="createdAt_1"),
    "a hinted suffix": find(
        "products", {"price": 7, "stock": 99}, hint="category_1_price_1", limit=0
    ),
    "min alone": find("orders", {}, hint="_id_", min={"_id": MinKey()}),
    "$near with no bound": find("stores", {"location": {"$near": {"$geometry": PLACE}}}),
    "$geoNear with no bound": aggregate(
        "stores", {"$geoNear": {"near": PLACE, "distanceField": "d"}}
    ),
    "clustered, not equal": find("events", {"_id": {"$ne": 7}}),
    "document on a wildcard index": find("products", {"attrs.color": {"a": 1}}),
    "null variable": find("users", {"$expr": {"$eq": ["$phone", "$$p"]}}, let={"p": None}),
    "count by a hint": {"count": "orders", "query": {}, "hint": "_id_"},
    "count of all but one": {"count": "users", "query": {"email": {"$ne": "a"}}},
    "$count": aggregate("orders", {"$count": "n"}),
    "empty pipeline": aggregate("orders"),
    "limit after a group": aggregate("orders", {"$group": {"_id": "$total"}}, {"$limit": 1}),
    "limit after a computed match": aggregate(
        "orders", {"$set": {"a": {"$size": "$items"}}}, {"$match": {"a": 9}}, {"$limit": 1}
    ),
    "limit after an unwind": aggregate("orders", {"$unwind": "$nothing"}, {"$limit": 1}),
    "limit after a redact": aggregate("orders", {"$redact": "$$PRUNE"}, {"$limit": 1}),
    "limit after a long skip": aggregate("orders", {"$skip": 4000}, {"$limit": 1}),
    "join of everything": aggregate("users", ONE_USER, lookup("orders", pipeline=[])),
    "join of many": aggregate("users", FEW_USERS, lookup("reviews", "_id", "userId")),
    "join that misses the collation": aggregate(
        "users", ONE_USER, lookup("users", "username", "username")
    ),
    "join under a collation": aggregate(
        "users", ONE_USER, lookup("users", "email", "email"), collation={"locale": "fr"}
    ),
    "join to a view that joins": aggregate(
        "users", ONE_USER, lookup("users_with_reviews", "_id", "_id")
    ),
    "scan in a join in a join": aggregate(
        "users",
        ONE_USER,
        lookup("orders", "_id", "userId", pipeline=[lookup("reviews", "userId", "userId")]),
    ),
    "scan in a join in a facet": aggregate(
        "users", ONE_USER, {"$facet": {"a": [lookup("reviews", "_id", "userId")]}}
    ),
    "scan in a join in a union": aggregate(
        "users",
        ONE_USER,
        {
            "$unionWith": {
                "coll": "users",
                "pipeline": [ONE_USER, lookup("reviews", "_id", "userId")],
            }
        },
    ),
    "scan in a join from $documents": aggregate(
        1, {"$documents": [{"id": 7}]}, lookup("reviews", "id", "userId")
    ),
    "scan in a join that computes": aggregate(
        "users",
        ONE_USER,
        joined_where("reviews", {"$eq": ["$userId", {"$add": ["$$id", 1]}]}, id="$_id"),
    ),
    "union of everything": aggregate("users", ONE_USER, {"$unionWith": "orders"}),
    "union after nothing": aggregate("wishlists", {"$unionWith": "orders"}),
    "union in a facet": aggregate("users", ONE_USER, {"$facet": {"a": [{"$unionWith": "stores"}]}}),
    "update of all": update({}, multi=True),
    "update of one, unindexed": update({"tracking": "none"}),
    "update by a hint": update({"userId": -1}, hint="_id_", multi=True),
    "unsorted queue": {"findAndModify": "orders", "sort": {"total": 1}, "update": THE_SAME},
    "explain with no verbosity": {"explain": find("orders", {"total": 7})},
    "explain of all plans": {"explain": find("orders", {}), "verbosity": "allPlansExecution"},
}

SERVER_JS = {
    "$where under $nor": find("users", {"_id": 7, "$nor": [{"$and": [{"$where": "false"}]}]}),
    "$where in a count": {"count": "users", "query": {"_id": 7, "$where": "true"}},
    "$where in a distinct": {"distinct": "users", "key": "age", "query": {"$where": "true"}},
    "under the $eq expression": find("users", {"_id": 7, "$expr": {"$eq": [SCRIPT, 1]}}),
    "in let": find("users", {"_id": 7}, let={"a": SCRIPT}),
    "in let of an update": {**update({"_id": 7}), "let": {"a": SCRIPT}},
    "in let of a join": aggregate(
        "users", ONE_USER, lookup("orders", "_id", "userId", let={"a": SCRIPT}, pipeline=[])
    ),
    "in fields": {
        "findAndModify": "orders",
        "query": {"_id": 7},
        "update": THE_SAME,
        "fields": {"a": SCRIPT},
    },
    "in a pipeline of findAndModify": {
        "findAndModify": "orders",
        "query": {"_id": -1},
        "update": [{"$set": {"a": SCRIPT}}],
    },
    "in $documents": aggregate(1, {"$documents": [{"a": SCRIPT}]}),
    "in $geoNear": aggregate(
        "stores", {"$geoNear": {"near": PLACE, "distanceField": "d", "query": {"$expr": SCRIPT}}}
    ),
    "in a facet named as data is": aggregate(
        "users", ONE_USER, {"$facet": {"documents": [{"$set": {"u": SCRIPT}}]}}
    ),
    "in a field named as data is": aggregate("users", ONE_USER, {"$set": {"comment": SCRIPT}}),
    "in a listing": {"listCollections": 1, "filter": {"$expr": SCRIPT}},
    "in an explain": {"explain": find("users", {"$where": "true"}), "verbosity": "queryPlanner"},
    "mapreduce": {
        "mapreduce": "users",
        "map": "function() {}",
        "reduce": "function() {}",
        "out": {"inline": 1},
    },
}

CASES = [
    {"name": name, "command": command, "expect": expect}
    for expect, commands in [("allow", ALLOW), ("scan", SCAN), ("server-js", SERVER_JS)]
    for name, command in commands.items()
]
