"""`hot-key` and `over-budget`, tested alike on every engine.

Each test gives a mistake to the table `bad` and its well-made twin to `good`, side by side. Once
the one has been seen, the watch has looked at the other too.
"""

import itertools
import os
import subprocess

import pytest
import yaml

from launcher.gateway import BINARY
from launcher.waiting import wait_until

TABLES = ["good", "bad"]
# Authors, each with so many rows in both tables.
AUTHORS = {"occasional": 1, "prolific": 20}
CELEBRITY = "marker-celebrity"


class Watched:
    """A subclass says how its engine maps and sends a read of one author's rows.

    It has `pattern(table)`, and the fixtures `upstream` and `reader(gateway)(table, author)`.
    """

    @pytest.fixture
    def serve(self, upstream, new_gateway):
        return lambda **extras: new_gateway().serve(upstream, access_map=self.map(**extras))

    def map(self, **extras):
        patterns = {table: self.pattern(table) | extras for table in TABLES}
        return yaml.safe_dump({"version": 1, "patterns": patterns})

    def test_a_hot_key_is_shown_as_a_hash_that_a_suspect_can_be_tested_against(self, serve, reader):
        gateway = serve()
        read, numbers = reader(gateway), itertools.count()

        def send():
            for n in itertools.islice(numbers, 100):
                read("good", f"author-{n % 4}")
                read("bad", f"author-{n}" if n % 5 else CELEBRITY)
            return gateway.metrics().violations(rule="hot-key")

        wait_until(send, "a hot key")
        [hot] = wait_until(lambda: hot_keys(gateway), "its gauge")
        assert hot.labels["pattern"] == "bad"
        assert hot.value == pytest.approx(0.2, abs=0.04)
        assert not gateway.metrics().violations(pattern="good")

        hashed = hot.labels["key"]
        wait_until(lambda: hashed in gateway.process.stderr(), "the log line")
        shown = [gateway.get(path) for path in ("/", "/metrics", "/api/shapes")]
        assert hashed in shown[0]
        assert CELEBRITY not in "".join([*shown, gateway.process.stderr()])
        assert hot_key(hashed, CELEBRITY, XDG_STATE_HOME=gateway.folder).returncode == 0
        assert hot_key(hashed, "author-1", XDG_STATE_HOME=gateway.folder).returncode == 1

        gateway.reload(self.map(thresholds={"hot-key": "50%"}))
        wait_until(lambda: not hot_keys(gateway), "the higher threshold to hold")

    def test_a_budget_is_breached_by_what_the_engine_returns(self, serve, reader):
        gateway = serve(budget={"rows": 5, "bytes": "4KB", "p99": "1h"})
        read = reader(gateway)
        for _ in range(5):
            read("good", "occasional")
            read("bad", "prolific")

        expected = {("bad", "rows"), ("bad", "bytes")}
        wait_until(lambda: breaches(gateway) == expected, "the breach")
        wait_until(lambda: gateway.metrics().violations(rule="over-budget") == 5, "its count")
        assert not gateway.metrics().violations(pattern="good")
        assert "rows per request are 20, over its budget of 5" in gateway.get("/")

        gateway.reload(self.map(budget={"rows": 20, "p99": "1us"}))
        expected = {("good", "p99"), ("bad", "p99")}
        wait_until(lambda: breaches(gateway) == expected, "the new budget to hold")


def rows():
    """The author, number and body of each row of a table."""
    return [(author, n, "x" * 500) for author, count in AUTHORS.items() for n in range(count)]


def hot_keys(gateway):
    return gateway.metrics().samples("shapegate_hot_key_share")


def breaches(gateway):
    samples = gateway.metrics().samples("shapegate_over_budget")
    return {(sample.labels["pattern"], sample.labels["limit"]) for sample in samples}


def hot_key(*arguments, **options):
    return shapegate("hot-key", *arguments, **options)


def shapegate(*arguments, stdin=b"", **env):
    command = [BINARY, *arguments]
    return subprocess.run(command, input=stdin, env=os.environ | env, capture_output=True)
