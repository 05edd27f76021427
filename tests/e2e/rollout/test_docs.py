"""Runs the examples in the roll-out guide, the map reference and the command line's page."""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from signal import SIGTERM

import pytest
from pymongo.errors import OperationFailure

from e2e.rollout.road import recorded_requests, shapegate
from launcher.cache import ROOT
from launcher.gateway import BINARY
from launcher.waiting import wait_until


def examples(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text())


def shop_traffic(shop):
    """The application that the pages speak of. Its last request is an injection."""
    for number in range(20):
        shop.orders.insert_one({"tracking": f"t{number}"})
        shop.orders.find_one({"tracking": f"t{number}"})
        shop.users.find_one({"email": "u1@example.com", "pin": "p1"})
    with suppress(OperationFailure):
        shop.users.find_one({"email": "u1@example.com", "pin": {"$ne": None}})


def without_figures(text):
    """Times differ from run to run, and the widths of columns with them."""
    return re.sub(" +", " ", re.sub(r"[\d.]+(ms|s|%)", "", text))


class Reader:
    """Follows a page in the current folder."""

    def __init__(self, mongod, gateway):
        self.mongod, self.gateway = mongod, gateway
        self.is_serving = False

    def type(self, command):
        command = command.replace("127.0.0.1:27017", self.mongod.addresses[0])
        command = command.replace("127.0.0.1:9464", self.gateway.admin)
        if command.startswith("shapegate serve"):
            return self.serve(shlex.split(command)[1:])
        env = {"PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
        result = subprocess.run(command, shell=True, capture_output=True, text=True, env=env)
        assert result.returncode == bool(re.search(r"error\[|::error", result.stdout)), (
            result.stderr
        )
        return result.stdout

    def serve(self, arguments):
        if self.is_serving:
            self.gateway.stop(SIGTERM)
        self.gateway.start(
            *arguments, "--listen", self.gateway.address, "--admin", self.gateway.admin
        )
        self.is_serving = True
        with self.mongod.client(self.gateway.address) as client:
            shop_traffic(client.shop)
        counted = recorded_requests(f"http://{self.gateway.admin}")
        wait_until(lambda: recorded_requests("shapes.json") == counted, "the recording")
        return self.gateway.process.stdout()


@pytest.mark.parametrize("page", ["rollout.md", "cli.md"])
def test_a_page_can_be_followed(page, mongod, shop, new_gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader, access_map = Reader(mongod, new_gateway()), tmp_path / "access-map.yaml"
    for language, text in examples(page):
        if language == "console":
            for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n?)*?)(?=^\$|\Z)", text):
                printed = without_figures(reader.type(command))
                for line in without_figures(shown).splitlines():
                    assert line in printed
        elif text.startswith("patterns:"):
            assert text in access_map.read_text()
        else:
            access_map.write_text(access_map.read_text() + text)
            shapegate("check", "--map", access_map)
    assert reader.is_serving


@pytest.mark.parametrize("text", [text for _, text in examples("access-map.md")], ids=len)
def test_an_example_of_the_map_reference_loads(text, tmp_path):
    access_map = tmp_path / "map.yaml"
    access_map.write_text(text if text.startswith("version") else f"version: 1\n{text}")
    assert "0 errors" in shapegate("check", "--map", access_map).stdout


@pytest.mark.parametrize("command", ["serve", "learn", "check", "report", "rules"])
def test_every_flag_is_documented(command):
    flags = set(re.findall(r"(?m)^ +(--[a-z-]+)", shapegate(command, "--help").stdout))
    assert flags
    assert flags <= set(re.findall("--[a-z-]+", (ROOT / "docs/cli.md").read_text()))
