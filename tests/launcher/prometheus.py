"""A real Prometheus, with the configuration and the alerts of `deploy/prometheus`."""

import json
import shutil
import tempfile
import urllib.parse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from launcher.cache import ROOT, run
from launcher.gateway import get
from launcher.ports import HOST, free_port
from launcher.process import Process
from launcher.toolchains import tool

DEPLOYED = ROOT / "deploy/prometheus"


@dataclass(frozen=True)
class Prometheus:
    address: str

    def api(self, path: str, **parameters: str) -> Any:
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        return json.loads(get(url))["data"]

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and the value of each series, now."""
        result = self.api("query", query=expression)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]


@contextmanager
def prometheus(*targets: str) -> Iterator[Prometheus]:
    """Scrapes these admin addresses, and evaluates the alerts, once a second."""
    config = yaml.safe_load((DEPLOYED / "prometheus.yml").read_text())
    config["global"].update(scrape_interval="1s", evaluation_interval="1s")
    config["rule_files"] = [str(DEPLOYED / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": list(targets)}]
    server = Prometheus(f"{HOST}:{free_port()}")
    with tempfile.TemporaryDirectory(prefix="prometheus-") as name:
        folder = Path(name)
        (folder / "config.yml").write_text(yaml.safe_dump(config))
        command = [
            str(tool("prometheus")),
            f"--config.file={folder}/config.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address={server.address}",
        ]
        with Process(command, folder / "prometheus") as process:
            process.wait_until(lambda: server.query("up == 1"), tolerate=(OSError,))
            yield server


def promtool(*arguments: str) -> None:
    """Runs it in `deploy/prometheus`. Unlike the server, it is not in conda-forge's package."""
    if shutil.which("promtool") is None:
        raise RuntimeError(
            "The tests of the alerts need promtool on PATH. It comes with Prometheus' own "
            "releases, and with `apt-get install prometheus`."
        )
    run(["promtool", *arguments], cwd=DEPLOYED)
