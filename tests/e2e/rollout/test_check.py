"""`shapegate check` as the gate of a build, and `shapegate report`."""

import json
import re

from e2e.rollout.road import shapegate

MAP = """\
version: 1
patterns:
  by-id:
    mongodb: { find: shop.users, filter: { _id: <number> } }
  by-age:
    mongodb: { find: shop.users, filter: { age: <number> } }
  sign-up:
    mongodb: { insert: shop.users }
  ghosts:
    mongodb: { find: shop.ghosts, filter: { name: <string> } }
"""


def traffic(shop):
    for number in range(6):
        shop.users.find_one({"_id": number})
    for _ in range(2):
        shop.users.find_one({"age": 1})
    shop.users.find_one({"email": "a"})
    shop.ghosts.find_one({"name": "a"})


def test_findings_in_each_format(road, observe):
    observe(traffic)
    road.map.write_text(MAP)

    found = road.findings(status=1)
    assert {kind: [(f["line"], f["requests"]) for f in found[kind]] for kind in found} == {
        ("error", "unmapped"): [(None, 1)],
        ("error", "scan"): [(5, 2)],
        ("note", "unused"): [(7, 0)],
        ("note", "unknown-plan"): [(9, 1)],
    }
    text = road.run("check", status=1).stdout
    assert f"{road.map}:5: error[scan] by-age (2 requests)" in text
    assert "Enforce would deny 3 of 10 requests (30%)" in text
    assert re.search(r"unmapped +10%.*\n +scan +20%", text)
    annotations = road.run("check", "--format", "github", status=1).stdout
    assert f"::error file={road.map},line=5,title=shapegate scan%3A by-age" in annotations


def test_a_rule_that_only_warns_fails_a_strict_check(road, observe):
    observe(traffic)
    road.map.write_text(MAP + "rules: { scan: warn, unmapped: warn }\n")
    assert {("warning", "scan"), ("warning", "unmapped")} < set(road.findings())
    road.run("check", "--strict", status=1)


def test_an_expired_allow_fails_without_any_traffic(road):
    excuse = "    allow: [scan]\n    reason: Small.\n    expires: "
    road.map.write_text(f"{MAP}{excuse}2999-01-01\n")
    shapegate("check", "--map", road.map)
    road.map.write_text(f"{MAP}{excuse}2020-01-01\n")
    assert "error[expired] ghosts" in shapegate("check", "--map", road.map, status=1).stdout


def test_a_breached_budget_fails(road, observe):
    observe(lambda shop: list(shop.users.find({"_id": {"$lt": 10}})))
    pattern = "mongodb: { find: shop.users, filter: { _id: { $lt: <number> } } }"
    budgeted = f"version: 1\npatterns:\n  first:\n    {pattern}\n    budget:\n      rows: "
    road.map.write_text(f"{budgeted}10\n")
    assert road.findings() == {}
    road.map.write_text(f"{budgeted}9\n")
    assert set(road.findings(status=1)) == {("error", "over-budget")}
    assert road.report()["first"]["over_budget"] == [{"limit": "rows", "budget": 9, "actual": 10}]


def test_literals_are_judged_by_what_the_gateway_saw(road, observe):
    def with_literals(*emails):
        road.map.write_text(
            "version: 1\npatterns:\n"
            + "".join(
                f"  {email}:\n    mongodb: {{ find: shop.users, filter: {{ email: {email} }} }}\n"
                for email in emails
            )
        )

    with_literals("ann", "bob")
    emails = ["ann", "bob", "cy"]
    observe(lambda shop: [shop.users.find_one({"email": e}) for e in emails], "--map", road.map)

    def unmapped():
        return sum(f["requests"] for f in road.findings(status=1)["error", "unmapped"])

    assert unmapped() == 1
    with_literals("ann")
    assert unmapped() == 2
    with_literals("ann", "bob", "cy")
    assert [f["pattern"] for f in road.findings().pop(("note", "unseen-literal"))] == ["cy"]

    with_literals("ann", "bob")
    assert "does not" in road.learn()
    assert road.findings() == {}


def test_the_report_lines_up_and_suggests_an_index(road, observe):
    def traffic(shop):
        list(shop.users.find({"age": {"$gte": 47}, "pin": {"$in": ["p48"]}}).sort("name", -1))
        for _ in range(3):
            list(shop.users.find({"_id": {"$lt": 5}}))

    observe(traffic)
    options = ["--from", road.recording, "--sort", "rows"]
    first, scan, *_ = json.loads(shapegate("report", "--json", *options).stdout)["patterns"]
    assert (first["requests"], first["rows"], first["query"]) == (3, 15, "find on shop.users")
    assert 0 < first["p50_seconds"] <= first["p99_seconds"] <= first["seconds"] * 1.02
    assert scan["violations"] == {"scan": 1}

    table, advice = shapegate("report", *options).stdout.split("\n\n")
    heading, *lines = table.splitlines()
    end_of_rows = heading.index("ROWS") + len("ROWS")
    assert [line[:end_of_rows].split(" ")[-1] for line in lines[:2]] == ["15", "1"]
    assert re.search(r"createIndex\(\{.*pin: 1, name: -1, age: 1", advice)
