"""Each SDK gets the same results direct and through the gateway, by one environment variable.

The programs are in `tests/drivers/`. Each makes the table `shop`, and prints one JSON object with
the results of honest requests and the error of a scan.
"""

import json
import sys

import pytest

from e2e.dynamodb.denials import rule_in
from launcher.cache import TESTS, run
from launcher.dynamodb import Key, dynoxide
from launcher.toolchains import npm_project, tool

DRIVERS = TESTS / "drivers"

ACCESS_MAP = """
version: 1
patterns:
  put: { dynamodb: { PutItem: shop } }
  get: { dynamodb: { GetItem: shop, key: { PK: <string>, SK: <string> } } }
  update: { dynamodb: { UpdateItem: shop, key: { PK: <string>, SK: <string> } } }
  delete: { dynamodb: { DeleteItem: shop, key: { PK: <string>, SK: <string> } } }
  orders: { dynamodb: { Query: shop, key: { PK: <string>, SK: { begins_with: <string> } } } }
  select: { dynamodb: { statement: SELECT * FROM shop WHERE PK = ? AND SK = ? } }
  scan: { dynamodb: { Scan: shop } }
"""


def node(script):
    return lambda: [tool("node"), npm_project(DRIVERS / "node/dynamodb") / script]


PROGRAMS = {
    "boto3": lambda: [sys.executable, DRIVERS / "python/boto3_scenario.py"],
    "javascript": node("sdk.js"),
    "electrodb": node("electrodb.js"),
}


@pytest.fixture(scope="module", params=PROGRAMS)
def scenario(request):
    """Runs the program against an endpoint. Beside it, what it printed when it ran direct."""
    command = PROGRAMS[request.param]()

    def results(endpoint):
        setting = {"AWS_ENDPOINT_URL_DYNAMODB": endpoint.url}
        return json.loads(run(command, env=endpoint.key.environment() | setting))

    with dynoxide() as engine:
        return results, results(engine)


@pytest.mark.parametrize("resign", [None, Key("app", "its own")], ids=["passed", "re-signed"])
def test_results_are_the_same(scenario, front, resign):
    results, direct = scenario
    with dynoxide() as engine:
        gateway, endpoint = front(ACCESS_MAP, upstream=engine, resign=resign)
        through = results(endpoint)
    assert len(direct["honest"]["pages"]) == 3
    assert through["honest"] == direct["honest"]
    assert direct["scan"] is None
    assert rule_in(through["scan"]) == "scan"

    metrics = gateway.metrics()
    assert metrics.requests(verdict="denied") == metrics.violations() == 1
    assert metrics.total("shapegate_later_pages_total", pattern="orders") == 2
    assert metrics.rows(pattern="orders") == 25
