"""What `shapegate learn` writes, and what it leaves alone."""

import datetime
import re

import pytest
import yaml
from pymongo.errors import OperationFailure

BY_ID = """\
  # Ours.
  user-by-id:   # keep this
    mongodb: { find: shop.users, filter: { _id: <number> } }
"""


def look_up(shop):
    shop.users.find_one({"_id": 1})
    shop.users.find_one({"email": "u1@example.com"})


def test_the_map_is_grouped_named_and_merged(road, observe):
    def traffic(shop):
        shop.users.find_one({"email": "a", "pin": "b"})
        shop.orders.insert_one({"_id": 1})
        shop.users.find_one({"pin": "c", "email": "d"})
        for emails in (["a", "b"], [None], []):
            shop.users.find_one({"email": {"$in": emails}})
        shop.orders.update_one({"_id": 1}, {"$set": {"a": 1}})
        shop.orders.update_one({"_id": "one"}, {"$unset": {"b": 1}})
        shop.users.find_one({"$or": [{"_id": 1}, {"email": "a"}, {"_id": {"$gt": 48}}]})
        shop.users.find_one({"$or": [{"email": "a"}, {"_id": 1}]})

    observe(traffic)
    learned = road.learn()
    assert learned[learned.index("version") :] == (
        """\
version: 1

patterns:
  # shop.orders

  insert-orders:
    mongodb: { insert: shop.orders }

  update-orders-by-id:
    mongodb:
      update: shop.orders
      filter: { _id: <string|number> }

  # shop.users

  find-users-by-email:
    mongodb:
      find: shop.users
      filter: { email: { $in: [<string|null>] } }

  find-users-by-email-and-pin:
    mongodb:
      find: shop.users
      filter: { email: <string>, pin: <string> }

  find-users-by-id-or-email:
    mongodb:
      find: shop.users
      filter: { $or: [{ _id: <number> }, { _id: { $gt: <number> } }, { email: <string> }] }
"""
    )


LAYOUTS = {
    "plain": f"# Mine.\nversion: 1\npatterns:\n{BY_ID}",
    "no last line break": f"version: 1\npatterns:\n{BY_ID}".rstrip(),
    "Windows": f"\ufeffversion: 1\npatterns:\n{BY_ID}".replace("\n", "\r\n"),
    "patterns first": f"\ufeffpatterns:\n{BY_ID}\n# Rules.\nrules: {{ scan: warn }}\nversion: 1\n",
    "wide indents": "version: 1\npatterns:\n" + re.sub("(?m)^( +)", r"\1\1", BY_ID),
    "a last comment": f"version: 1\npatterns:\n{BY_ID}\n# The end.\n",
    "document marks": f"---\nversion: 1\npatterns:\n{BY_ID}...\n",
    "no patterns": "version: 1\nrules: { scan: warn }",
    "blank patterns": "version: 1\npatterns:  # none yet\nrules: { scan: warn }\n",
    "only a comment": "# To do.\n",
}


def test_the_text_of_a_map_is_kept(road, observe):
    observe(look_up)
    for layout, text in LAYOUTS.items():
        road.map.write_bytes(text.encode())
        learned = road.learn()
        later_lines = iter(learned.splitlines())
        assert all(line in later_lines for line in text.splitlines()), layout
        assert learned.count("\r\n") in (0, learned.count("\n")), layout
        assert len(road.patterns()) == 2, layout
        assert road.findings() == {}, layout

    road.map.write_text("version: 1\npatterns: {}\n")
    road.learn()
    assert len(road.patterns()) == 2


def test_a_symlink_and_permissions_stay(road, observe, tmp_path):
    observe(look_up)
    target = tmp_path / "real.yaml"
    target.write_text("version: 1\n")
    target.chmod(0o640)
    road.map.symlink_to(target)
    assert "find-users-by-id" in road.learn()
    assert road.map.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640


def test_an_injection_is_not_learned_and_is_denied_afterwards(road, observe, mongod):
    login = {"email": "u1@example.com", "pin": "p1"}
    loose = [{"$ne": None}, {"$nin": []}, {"$exists": True}, {"$gt": ""}]
    loose += [{"$not": {"$eq": "x"}}, {"$type": "string"}, {"$in": [re.compile(".")]}]
    attacks = [login | {"pin": operator} for operator in [*loose, re.compile(".")]]
    attacks += [{"email": {"$in": ["u1@example.com"]}, "pin": {"$ne": ""}}]
    attacks += [{"email": "u1@example.com", "passwordHash": {"$ne": ""}}]
    attacks += [login | {"$where": "true"}]

    def traffic(shop):
        # The order must not matter.
        for attack in attacks:
            assert shop.users.find_one(attack)
        shop.users.find_one(login)

    observe(traffic)
    learned = road.learn("--accept-existing")
    assert list(road.patterns()) == ["find-users-by-email-and-pin"]
    assert learned.count("# Not learned") == len(attacks)
    assert set(road.findings(status=1)) == {("error", "operator-injection"), ("error", "server-js")}

    with mongod.client(road.enforce(mongod).address) as client:
        assert client.shop.users.find_one(login)
        for attack in attacks:
            with pytest.raises(OperationFailure, match=r"rule (operator-injection|server-js)"):
                client.shop.users.find_one(attack)


def test_an_honest_query_that_looks_like_an_attack_can_be_uncommented(road, observe):
    observe(lambda shop: shop.users.delete_many({"email": "a", "_session_token": {"$ne": "b"}}))
    learned = road.learn()
    start = learned.index("  # delete-users")
    road.map.write_text(learned[:start] + learned[start:].replace("  # ", "  "))
    assert road.findings() == {}


def test_honest_variants_of_a_query_are_learned(road, observe):
    def traffic(shop):
        for test in (1, None, {"$gt": 1}, {"$in": [1, 2]}):
            shop.users.find_one({"_id": test})
        for test in (None, {"$ne": None}):
            shop.users.find_one({"email": "a", "deletedAt": test})
        shop.users.find_one({"email": "a"})
        shop.users.find_one({"email": {"$gt": "a"}}, sort=[("email", 1)])

    observe(traffic)
    learned = road.learn()
    assert "Not learned" not in learned
    assert "# _id was null at times." in learned
    assert road.findings() == {}


def test_an_existing_pattern_is_never_widened(road, observe):
    by_pin = "  by-pin:\n    mongodb: { find: shop.users, filter: { pin: <string> } }\n"
    road.map.write_text(f"version: 1\npatterns:\n{BY_ID}{by_pin}")
    before = road.patterns()
    observe(lambda shop: [shop.users.find_one(query) for query in ({"_id": None}, {"pin": "a"})])
    assert "# Not learned" in road.learn("--accept-existing")
    assert road.patterns() == before


def test_what_the_database_refused_is_left_out(road, observe):
    def traffic(shop):
        with pytest.raises(OperationFailure):
            shop.users.find_one({"age": 1}, hint="no_such_index")

    observe(traffic)
    assert "never accepted" in road.run("learn").stdout
    assert road.patterns() == {}
    assert set(road.findings()) == {("warning", "refused")}


def test_a_duplicate_key_is_no_refusal(road, observe):
    def traffic(shop):
        with pytest.raises(OperationFailure, match="duplicate"):
            shop.users.insert_one({"_id": 1})
        with pytest.raises(OperationFailure, match="duplicate"):
            shop.users.find_one_and_update({"_id": 1, "age": 0}, {"$inc": {"a": 1}}, upsert=True)

    observe(traffic)
    road.learn()
    assert len(road.patterns()) == 2


def test_a_scan_fails_the_check_until_it_is_accepted(road, observe):
    observe(lambda shop: shop.users.find_one({"age": 1}))
    assert "# Create the index {age: 1}" in road.learn()
    assert set(road.findings(status=1)) == {("error", "scan")}

    road.learn("--accept-existing")
    [pattern] = road.patterns().values()
    today = datetime.datetime.now(datetime.UTC).date()
    assert pattern["allow"] == ["scan"]
    assert (pattern["expires"] - today).days in (89, 90)
    assert road.findings() == {}


def test_a_plan_that_was_never_seen_is_accepted_too(road, observe, mongod, shop):
    def join(shop):
        shop.members.update_one({"team": 1}, {"$inc": {"count": 1}}, upsert=True)

    observe(join)
    road.learn("--accept-existing")
    with mongod.client(road.enforce(mongod).address) as client:
        join(client.shop)
    assert shop.members.find_one()["count"] == 2


def test_budgets_are_proposed_for_old_and_new_patterns(road, observe):
    road.map.write_text(f"version: 1\npatterns:\n{BY_ID}")
    observe(lambda shop: [look_up(shop) for _ in range(20)] + [shop.users.insert_one({})])
    road.learn("--budgets")
    budgets = {name: pattern.get("budget") for name, pattern in road.patterns().items()}
    assert budgets.pop("insert-users") is None
    assert [budget["rows"] for budget in budgets.values()] == [2, 2]
    assert all(budget["p99"].endswith("ms") for budget in budgets.values())
    assert road.findings() == {}


ODD_NAMES = [
    "a\nrules: { scan: off }\n#",
    "b\u2028c\u0085d\x1b[2J\r",
    "\"'{[,&*!|>%`\\",
    "<string>",
    "<<",
    "null",
    "1e3",
    " x: y ",
    "größe",
]


def test_odd_names_stay_text(road, observe, mongod):
    def traffic(shop):
        for name in ODD_NAMES:
            shop[f"c{name}"].insert_one({name: 1})
            shop[f"c{name}"].find_one({name: 1})

    def attack(shop):
        for name in ODD_NAMES:
            shop[f"c{name}"].find_one({name: {"$ne": 2}})

    observe(lambda shop: (traffic(shop), attack(shop)))
    assert set(yaml.safe_load(road.learn("--accept-existing"))) == {"version", "patterns"}
    assert len(road.patterns()) == 2 * len(ODD_NAMES)
    annotations = road.run("check", "--format", "github", status=1).stdout
    assert len(re.findall("(?m)^::", annotations)) == len(ODD_NAMES)
    assert all(c == "\n" or c.isprintable() for c in annotations + road.run("report").stdout)
    with mongod.client(road.enforce(mongod).address) as client:
        traffic(client.shop)
