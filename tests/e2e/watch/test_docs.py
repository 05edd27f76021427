"""The references say what the binary does."""

import re

from e2e.watch.watched import shapegate
from launcher.cache import ROOT


def test_the_metrics_page_lists_exactly_what_is_exported(scene):
    scene.raise_alarms()
    metrics = scene.gateway.metrics()
    exported = {}
    for name, kind in re.findall(r"^# TYPE (shapegate_\w+) (\w+)", metrics.text, re.MULTILINE):
        samples = metrics.samples(name) or metrics.samples(f"{name}_count")
        exported[name] = (kind, {label for sample in samples for label in sample.labels})

    documented = {}
    for section in (ROOT / "docs/metrics.md").read_text().split("\n## "):
        shared = re.search(r"^Each has the labels? (.+?)\.", section, re.MULTILINE)
        rows = re.findall(r"^\| `(shapegate_\w+)` \| (\w+) \|(.*?)\|", section, re.MULTILINE)
        for name, kind, labels in rows:
            labels += shared[1] if shared else ""
            documented[name] = (kind, set(re.findall(r"`(\w+)`", labels)))
    assert documented == exported

    alerts = (ROOT / "deploy/prometheus/alerts.yml").read_text()
    assert set(re.findall(r"shapegate_\w+", alerts)) <= exported.keys()


def test_the_rules_page_is_current():
    generated = shapegate("rules", "--markdown").stdout.decode()
    advice = "run `cargo run -p shapegate -- rules --markdown > docs/rules.md`"
    assert (ROOT / "docs/rules.md").read_text() == generated, advice
