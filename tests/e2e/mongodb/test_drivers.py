"""One scenario in every driver, with the same results direct and through the gateway.

The programs are in `tests/drivers/`. Each takes a connection string and prints one JSON object.
"""

import json
import sys

import pytest

from e2e.mongodb.denials import rule_of
from launcher.cache import TESTS, run
from launcher.toolchains import cargo_program, go_project, maven_project, npm_project, tool

DRIVERS = TESTS / "drivers"

ACCESS_MAP = """
version: 1
patterns:
  sign-up: { mongodb: { insert: store.customers } }
  login:
    mongodb: { find: store.customers, filter: { email: <string>, passwordHash: <string> } }
  charge:
    mongodb: { update: store.customers, filter: { _id: <number> }, changes: { $inc: [credit] } }
  place-order: { mongodb: { insert: store.orders } }
  history:
    mongodb: { find: store.orders, filter: { customer: <number> }, sort: { total: -1 } }
  by-total: { mongodb: { find: store.orders, filter: { total: <number> } } }
  count-orders: { mongodb: { count: store.orders, filter: { customer: <number> } } }
  statuses: { mongodb: { distinct: store.orders, filter: { customer: <number> } } }
  pay: { mongodb: { update: store.orders, filter: { customer: <number> } } }
  forget: { mongodb: { delete: store.orders, filter: { customer: <number> } } }
  new-orders: { mongodb: { watch: store.orders } }
  spending:
    mongodb:
      aggregate: store.orders
      pipeline:
        - $match: { customer: <number> }
        - $group: { _id: $status, spent: { $sum: $total } }
"""

HONEST_RESULTS = {
    "inserted": 250,
    "login": 1,
    "paged": list(range(247, 0, -5)),
    "counted": 50,
    "updated": 50,
    "statuses": ["paid"],
    "spent": [sum(range(4, 250, 5))],
    "credit": 70,
    "changed": 250,
    "deleted": 50,
    "afterwards": 51,
}


def pymongo(_):
    return [sys.executable, DRIVERS / "python/pymongo_scenario.py"]


def mongoose(_):
    return [tool("node"), npm_project(DRIVERS / "node/mongoose") / "scenario.js"]


def mongosh(home):
    # No telemetry, and no look-up of updates or snippets.
    settings = home / ".mongodb/mongosh/config"
    settings.parent.mkdir(parents=True)
    offline = {"enableTelemetry": False, "updateURL": "", "snippetIndexSourceURLs": ""}
    settings.write_text(json.dumps(offline))
    project = npm_project(DRIVERS / "node/mongosh")
    shell = [tool("node"), project / "node_modules/.bin/mongosh"]
    environment = [f"HOME={home}", "MONGOSH_FORCE_DISABLE_TELEMETRY_FOR_TESTING=1"]
    return ["env", *environment, *shell, "--quiet", "--file", project / "scenario.js"]


def rust(_):
    return [cargo_program(DRIVERS / "rust", "mongodb")]


def java(_):
    return [tool("java"), "-cp", maven_project(DRIVERS / "java/mongodb"), "Scenario"]


def go(_):
    return [go_project(DRIVERS / "go/mongodb")]


@pytest.fixture(params=[pymongo, mongoose, mongosh, rust, java, go])
def scenario(request, tmp_path, direct):
    """Runs the scenario in one driver, on an empty database."""
    program = request.param(tmp_path)

    def scenario(uri):
        direct.drop_database("store")
        return json.loads(run([*program, uri]))

    return scenario


@pytest.mark.on("replica_set")
def test_the_scenario_gives_the_same_results_and_two_denials(scenario, deployment, serve):
    answered = {"injection": "answered", "scan": "answered"}
    assert scenario(deployment.uri()) == HONEST_RESULTS | answered

    gateway = serve(access_map=ACCESS_MAP)
    results = scenario(deployment.uri(gateway.address))
    denials = [results.pop(step) for step in answered]
    assert results == HONEST_RESULTS
    rules = [rule_of({"code": denial["code"], "errmsg": denial["message"]}) for denial in denials]
    assert rules == ["operator-injection", "scan"]

    metrics = gateway.metrics()
    assert metrics.requests(verdict="denied") == 2
    assert metrics.rows(pattern="history") == 50
