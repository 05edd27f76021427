"""The real `shapegate` binary, running."""

import json
import os
import tempfile
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from signal import SIGHUP, SIGKILL, Signals
from typing import Any, Self

import yaml

from launcher.cache import ROOT, Command
from launcher.metrics import Metrics
from launcher.ports import HOST, free_port, free_ports
from launcher.process import Process

BINARY = Path(os.environ.get("GATEWAY_BINARY", ROOT / "target/debug/shapegate"))

# The admin port is on loopback, whatever proxy the environment names.
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Gateway:
    """A gateway's folder and ports. `serve` or `serve_config` starts it.

    with Gateway() as gateway:
        gateway.serve("mongodb://127.0.0.1:27017", access_map="version: 1")
    """

    process: Process

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="shapegate-")
        self.folder = Path(self._folder.name)
        self.map_file = self.folder / "map.yaml"
        self.config_file = self.folder / "shapegate.yaml"
        # A run, since a replica set takes one port per member.
        self.ports = free_ports(8)
        self.port = self.ports[0]
        self.address = f"{HOST}:{self.port}"
        self.admin = f"{HOST}:{free_port()}"
        self._command: Command = []
        self._env: Mapping[str, str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._command:
            self.stop()
        self._folder.cleanup()

    def serve(
        self,
        upstream: str,
        *flags: str | Path,
        mode: str = "enforce",
        access_map: str | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Self:
        """Starts in front of one upstream. `access_map` is the map's text."""
        if access_map is not None:
            self.map_file.write_text(access_map)
            flags = (*flags, "--map", self.map_file)
        addresses = ["--listen", self.address, "--admin", self.admin]
        return self.start("serve", upstream, "--mode", mode, *addresses, *flags, env=env)

    def serve_config(
        self, config: Mapping[str, object], env: Mapping[str, str] | None = None
    ) -> Self:
        """Starts from a config, which must put the admin pages on `self.admin`."""
        self.config_file.write_text(yaml.safe_dump(config, sort_keys=False))
        return self.start("serve", "--config", self.config_file, env=env)

    def start(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> Self:
        """Starts with exactly these arguments, and waits for `/readyz`."""
        command = [BINARY, *arguments]
        # The secret for hot keys must not land in the home of whoever runs the tests.
        env = {"XDG_STATE_HOME": str(self.folder), **(env or {})}
        self.process = Process(command, self.folder / "shapegate", env)
        self._command, self._env = command, env
        self.process.wait_until(lambda: self.get("/readyz") is not None, tolerate=(OSError,))
        return self

    def stop(self, signal: Signals = SIGKILL) -> int:
        return self.process.stop(signal)

    def restart(self, signal: Signals = SIGKILL) -> None:
        """Stops and starts on the same ports. The log goes on; the metrics begin anew."""
        self.stop(signal)
        self.start(*self._command[1:], env=self._env)

    def signal(self, signal: Signals) -> None:
        self.process.signal(signal)

    def reload(self, access_map: str | None = None) -> None:
        """Replaces the map, if one is given, sends SIGHUP and waits until it was acted on."""

        def reloads() -> float:
            return self.metrics().total("shapegate_reloads_total")

        before = reloads()
        if access_map is not None:
            draft = self.folder / "draft"
            draft.write_text(access_map)
            draft.replace(self.map_file)
        self.signal(SIGHUP)
        self.process.wait_until(lambda: reloads() > before)

    def get(self, path: str) -> str:
        """An admin page. Any status but 200 raises `urllib.error.HTTPError`."""
        return get(f"http://{self.admin}{path}")

    def metrics(self) -> Metrics:
        return Metrics(self.get("/metrics"))

    def logs(self) -> list[dict[str, Any]]:
        """The log so far, without a line that is still being written."""
        return [json.loads(line) for line in self.process.stderr().split("\n")[:-1]]


def get(url: str) -> str:
    with _HTTP.open(url, timeout=30) as response:
        return str(response.read().decode())
