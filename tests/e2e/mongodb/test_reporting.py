"""Observe mode, metrics, logs, and the words of a denial."""

import pytest

from e2e.mongodb.cases import CASES, verdict
from e2e.mongodb.denials import denied
from launcher.cache import run
from launcher.gateway import BINARY
from launcher.waiting import wait_until

ACCESS_MAP = """
version: 1
patterns:
  by-country:
    owner: growth
    mongodb: { find: shop.users, filter: { country: <string> } }
  by-tracking:
    mongodb: { find: shop.orders, filter: { tracking: <string> } }
  add:
    mongodb: { insert: scratch.things }
  paint:
    mongodb: { update: scratch.things, filter: { _id: { $in: [<number>] } } }
"""
SECRET = "s3cr3t-value"


def test_observe_denies_nothing_and_counts_what_enforce_denies(serve, connect):
    metrics = {}
    for mode in ["observe", "enforce"]:
        gateway = serve(mode=mode)
        shop = connect(gateway).shop
        verdicts = {verdict(shop, case["command"]) for case in CASES}
        assert (verdicts == {"allow"}) == (mode == "observe")
        metrics[mode] = gateway.metrics()
    observed, enforced = metrics.values()
    assert observed.requests(verdict="denied") == enforced.requests(verdict="would_deny") == 0
    assert observed.requests(verdict="would_deny") == enforced.requests(verdict="denied") >= 60
    for rule in ["scan", "server-js"]:
        assert observed.violations(rule=rule) == enforced.violations(rule=rule) > 0


def test_each_pattern_has_its_requests_rows_bytes_and_latency(gateway, client, direct):
    for _ in range(3):
        assert len(list(client.shop.users.find({"country": "C7"}))) == 60
    client.scratch.things.insert_many({"_id": n} for n in range(5))
    client.scratch.things.update_many({"_id": {"$in": [1, 2, 9]}}, {"$set": {"colour": "red"}})
    client.admin.command("ping")

    metrics = gateway.metrics()
    pattern = {"engine": "mongodb", "pattern": "by-country"}
    assert metrics.requests(**pattern, verdict="allowed") == 3
    assert [metrics.rows(pattern=name) for name in ["by-country", "add", "paint"]] == [180, 5, 2]
    assert metrics.total("shapegate_request_duration_seconds_count", **pattern) == 3
    assert metrics.total("shapegate_request_duration_seconds_sum", **pattern) > 0
    sent, received = sorted(s.value for s in metrics.samples("shapegate_bytes_total", **pattern))
    assert 0 < sent < 3 * 500 < 180 * 200 < received
    assert metrics.total("shapegate_pattern_info", **pattern, owner="growth", resource="shop.users")
    assert metrics.requests(pattern="system") > 0


def test_errors_of_the_server_pass_through_and_are_counted(gateway, client, failing):
    find = {"find": "users", "filter": {"country": "C7"}}
    with failing("find", errorCode=50):
        assert verdict(client.shop, find) == "MaxTimeMSExpired"
    labels = {"pattern": "by-country", "class": "timeout"}
    assert gateway.metrics().total("shapegate_upstream_errors_total", **labels) == 1


def test_a_denial_says_what_is_wrong_and_how_to_fix_it(gateway, client):
    with denied("scan") as raised:
        client.shop.orders.find_one({"tracking": SECRET})
    text = raised.value.details["errmsg"]
    assert "shop.orders" in text
    assert "{tracking: 1}" in text
    assert SECRET not in text
    metrics = gateway.metrics()
    assert metrics.requests(pattern="by-tracking", verdict="denied") == 1
    assert metrics.violations(pattern="by-tracking", rule="scan") == 1


def test_repeated_violations_are_summed_up_in_the_log(gateway, client):
    for n in range(200):
        with denied("scan"):
            client.shop.orders.find_one({"tracking": f"TRK{n}"})
    lines = wait_until(lambda: [line for line in gateway.logs() if "scan" in str(line)], "the log")
    assert len(lines) < 10
    assert "by-tracking" in str(lines[0])


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_values_never_leave(serve, connect, direct, mode):
    gateway = serve(mode=mode, access_map=ACCESS_MAP)
    client = connect(gateway)
    for command in [
        {"find": "orders", "filter": {"tracking": SECRET}, "comment": SECRET},
        {"find": "users", "filter": {"email": {"$regex": SECRET}}},
        {"find": "users", "filter": {"$where": f"this.name == '{SECRET}'"}},
        {"find": "users", "filter": {"_id": 7, "$expr": {"$toInt": SECRET}}},
        {"aggregate": "users", "pipeline": [{"$set": {"a": SECRET}}, {"$limit": 1}], "cursor": {}},
    ]:
        verdict(client.shop, command)
    verdict(client.scratch, {"insert": "things", "documents": [{"_id": SECRET}] * 2})
    assert gateway.metrics().violations() > 0
    for page in ["/metrics", "/api/shapes"]:
        assert SECRET not in gateway.get(page)
    assert SECRET not in gateway.process.stderr()


def test_the_connection_string_is_printed(gateway):
    assert f"mongodb://{gateway.address}" in gateway.process.stdout()


def test_the_rule_that_a_denial_names_can_be_looked_up():
    assert "operator-injection" in run([BINARY, "rules"])
    assert "index" in run([BINARY, "rules", "scan"])
