"""The steps of a roll-out, as a team takes them on the command line."""

import json
import subprocess
from contextlib import contextmanager
from signal import SIGTERM

import yaml

from launcher.gateway import BINARY


def shapegate(*arguments, status=0, **options):
    """Runs a command that must end with `status`."""
    result = subprocess.run([BINARY, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


class Road:
    """A map and a recording."""

    def __init__(self, new_gateway, folder):
        self.new_gateway = new_gateway
        self.map = folder / "map.yaml"
        self.recording = folder / "shapes.json"

    def serve(self, engine, *flags, mode="observe"):
        """Starts a gateway that records."""
        flags = ("--record", self.recording, *flags)
        return self.new_gateway().serve(engine.upstream, *flags, mode=mode)

    @contextmanager
    def observing(self, engine, *flags):
        gateway = self.serve(engine, *flags)
        yield gateway
        assert gateway.stop(SIGTERM) == 0

    def enforce(self, engine):
        return self.new_gateway().serve(engine.upstream, "--map", self.map)

    def run(self, command, *flags, status=0):
        files = ["--map", self.map, "--from", self.recording]
        return shapegate(command, *files, *flags, status=status)

    def learn(self, *flags):
        """Returns the map's text. Learning again must change nothing."""
        self.run("learn", *flags)
        learned = self.map.read_bytes()
        assert "is unchanged" in self.run("learn", *flags).stdout
        assert self.map.read_bytes() == learned
        return learned.decode()

    def patterns(self):
        return yaml.safe_load(self.map.read_text()).get("patterns") or {}

    def findings(self, status=0):
        """What `check` finds, as {(level, kind): [finding]}."""
        found = {}
        for finding in json.loads(self.run("check", "--json", status=status).stdout)["findings"]:
            found.setdefault((finding["level"], finding["kind"]), []).append(finding)
        return found

    def report(self):
        """By pattern, under the map."""
        rows = json.loads(self.run("report", "--json").stdout)["patterns"]
        return {row["pattern"]: row for row in rows}

    def round_trip(self, engine, application):
        """Runs `application(gateway, seed)` observed, and then anew under the learned map.

        Returns the rules that it raised under enforce, none of which may have denied.
        """
        with self.observing(engine) as gateway:
            application(gateway, 1)
        print(self.learn("--accept-existing"), self.run("check").stdout)
        gateway = self.enforce(engine)
        application(gateway, 2)
        metrics = gateway.metrics()
        assert metrics.requests(verdict="denied") == 0
        assert metrics.requests(verdict="allowed") > metrics.requests(pattern="system")
        return {sample.labels["rule"] for sample in metrics.samples("shapegate_violations_total")}


def recorded_requests(*sources):
    """How many requests the sources hold, besides upkeep."""
    rows = json.loads(shapegate("report", "--json", "--from", *sources).stdout)["patterns"]
    return sum(row["requests"] for row in rows if row["pattern"] != "system")
