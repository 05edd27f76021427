"""`deploy/grafana` and `deploy/prometheus`, on a real Prometheus that scrapes a busy gateway."""

import json
import math
import re
import sys
from contextlib import suppress
from string import Template

import pytest
import yaml

from launcher.cache import ROOT, run
from launcher.prometheus import DEPLOYED, prometheus, promtool
from launcher.waiting import wait_until

GRAFANA = ROOT / "deploy/grafana"
DASHBOARDS = {file.stem: json.loads(file.read_text()) for file in GRAFANA.glob("dashboards/*.json")}
GROUPS = yaml.safe_load((DEPLOYED / "alerts.yml").read_text())["groups"]
ALERTS = [alert for group in GROUPS for alert in group["rules"]]

# No one pattern has a price, a hot key and errors all at once.
PATTERNS = ["load-cart", "product-page"]


@pytest.fixture(scope="module")
def server(scene):
    with prometheus(scene.gateway.admin) as server:
        yield server


def filled(query, pattern):
    """As Grafana would send it."""
    values = {"engine": ".+", "pattern": pattern, "__rate_interval": "1m", "__range": "1h"}
    return Template(query).substitute(values)


@pytest.mark.parametrize("name", ["overview", "pattern", "rollout", "cost"])
def test_every_panel_has_data(scene, server, name):
    def has_data(target):
        series = [s for p in PATTERNS for s in server.query(filled(target["expr"], p))]
        legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        return any(math.isfinite(value) and legend <= labels.keys() for labels, value in series)

    empty = [target for panel in DASHBOARDS[name]["panels"] for target in panel["targets"]]
    assert empty

    def all_have_data():
        for _ in range(5):
            scene.visit()
        empty[:] = [target for target in empty if not has_data(target)]
        return not empty

    with suppress(TimeoutError):
        wait_until(all_have_data, "data")
    assert [target["expr"] for target in empty] == []


def test_the_variables_have_choices(scene, server):
    def choices(variable):
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        return set(server.api(f"label/{label}/values", **{"match[]": filled(selector, "")}))

    scene.visit()
    _, engines, patterns = DASHBOARDS["pattern"]["templating"]["list"]
    wait_until(lambda: choices(engines) == {"mongodb", "dynamodb"}, "the engines")
    wait_until(lambda: choices(patterns) >= set(PATTERNS), "the patterns")


def test_the_alerts_see_what_is_wrong_in_the_scene(scene, server):
    expected = {"OverBudget", "HotKey", "InjectionAttempt", "AllowExpired"}

    def raised():
        scene.visit()
        alerts = server.api("alerts")["alerts"]
        return {alert["labels"]["alertname"].removeprefix("Shapegate") for alert in alerts}

    wait_until(lambda: raised() == expected, "the alerts")


def test_promtool_passes_the_configuration_and_every_alert():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts.test.yml")
    tests = yaml.safe_load((DEPLOYED / "alerts.test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    for fires in (True, False):
        tested = {check["alertname"] for check in checks if ("exp_alerts" in check) == fires}
        assert tested == {alert["alert"] for alert in ALERTS}


def test_every_alert_has_its_entry_in_the_runbook():
    headings = re.findall(r"^## (.+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert headings == [alert["alert"] for alert in ALERTS]
    for alert in ALERTS:
        assert alert["annotations"]["runbook"] == f"docs/runbook.md#{alert['alert'].lower()}"


def test_the_dashboards_are_what_their_source_generates(tmp_path):
    run([sys.executable, GRAFANA / "source/generate.py", tmp_path])
    assert {file.stem: json.loads(file.read_text()) for file in tmp_path.iterdir()} == DASHBOARDS
