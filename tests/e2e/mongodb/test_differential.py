"""Seeded random requests: what the gateway allows, the server runs as no scan and as no script.

Every value here is selective, so a request that examines most of a collection has scanned it.
"""

import random

from bson import MaxKey, MinKey, Regex

from e2e.mongodb.cases import verdict

REQUESTS = 400
SCAN_AT_LEAST = 1800
# It does not compile, so the server's error shows that it was run.
SCRIPT = "function( {"
FUNCTION = {"$function": {"body": SCRIPT, "args": [], "lang": "js"}}

# For each field of `users`: a value that it has, and one that few are above.
FIELDS = {
    "_id": (7, 2990),
    "email": ("user7@example.com", "user995"),
    "username": ("Name7", "Name995"),
    "country": ("C7", "C8"),
    "phone": ("+155540", "+15559"),
    "managerId": (7, 495),
    "age": (30, 59),
    "name": ("User 7", "User 995"),
}


def condition(rng, field):
    value, high = FIELDS[field]
    text = str(value).replace("+", r"\+")
    regex = Regex(
        rng.choice(["^{}", "^{}", "{}", r"\A{}$", "^.?{}", "^x*{}", "^{}|x", "^(?i){}"]).format(
            text
        ),
        rng.choice(["", "", "i", "m", "s", "x"]),
    )
    odd = rng.choice([None, [], {}, True, "", MinKey(), MaxKey(), regex])
    return rng.choice(
        [
            *[value, {"$eq": value}, {"$in": [value, high]}, {"$gt": high}] * 3,
            *[odd, regex, {"$regex": regex}, {"$in": [value, odd]}, {"$in": []}, {"$all": [value]}],
            *[{"$ne": value}, {"$nin": [value]}, {"$not": regex}, {"$exists": rng.choice([0, 1])}],
            {"$gte": rng.choice(["", MinKey(), float("-inf")])},
            {"$lte": rng.choice([MaxKey(), float("inf")])},
            {"$type": rng.choice(["string", "number", "date"])},
            {"$mod": [7, 0]},
        ]
    )


def query(rng, depth=0):
    parts = {field: condition(rng, field) for field in rng.sample(list(FIELDS), rng.randint(1, 2))}
    if depth < 2 and rng.random() < 0.3:
        branches = [query(rng, depth + 1) for _ in range(2)]
        parts = {rng.choice(["$or", "$and", "$nor"]): branches, **rng.choice([{}, parts])}
    if rng.random() < 0.06:
        parts |= rng.choice([{"$where": SCRIPT}, {"$expr": {"$and": [1, {"$not": [FUNCTION]}]}}])
    return parts


def request(rng):
    options = rng.choice(
        [{}] * 6 + [{"hint": "_id_"}, {"hint": {"$natural": 1}}, {"collation": {"locale": "fr"}}]
    )
    paging = {"sort": {rng.choice(list(FIELDS)): 1}, "limit": rng.choice([0, 5, 1000, 2500])}
    stage = rng.choice(
        [
            {"$limit": paging["limit"] or 1},
            {"$sort": paging["sort"]},
            {"$project": {"email": 1}},
            {"$group": {"_id": "$country"}},
            {"$set": {"x": rng.choice([1, {"$literal": FUNCTION}, {"$cond": [1, FUNCTION, 0]}])}},
        ]
    )
    stages = rng.sample([stage, {"$match": query(rng)}], 2)
    change = {"q": query(rng), "u": {"$set": {"active": True}}, "multi": rng.random() < 0.5}
    return rng.choice(
        [
            {"find": "users", "filter": query(rng), **options},
            {"find": "users", "filter": rng.choice([{}, query(rng)]), **paging, **options},
            {"count": "users", "query": query(rng), **options},
            {"distinct": "users", "key": "country", "query": query(rng)},
            {"aggregate": "users", "pipeline": stages, "cursor": {}, **options},
            {"update": "users", "updates": [{**change, **options}]},
        ]
    )


def examined(direct, command):
    reply = direct.shop.command({"explain": command, "verbosity": "executionStats"})
    stats = (reply["stages"][0]["$cursor"] if "stages" in reply else reply)["executionStats"]
    return max(stats["totalKeysExamined"], stats["totalDocsExamined"])


def test_what_is_allowed_is_no_scan_and_no_script(client, direct):
    rng = random.Random(1)
    verdicts = [
        (command, verdict(client.shop, command)) for command in map(request, [rng] * REQUESTS)
    ]
    said = [str(said) for _, said in verdicts]
    assert min(said.count("allow"), said.count("scan")) > REQUESTS // 5
    assert "server-js" in said

    assert not [text for text in said if "JSInterpreterFailure" in text or "'code': 139" in text]
    allowed = [command for command, said in verdicts if said == "allow"]
    assert [command for command in allowed if examined(direct, command) >= SCAN_AT_LEAST] == []
