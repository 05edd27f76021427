"""The configurations that the manifests and the manual hold are ones that the gateway takes."""

import re

import pytest
import yaml

from launcher.cache import ROOT
from launcher.ports import HOST, free_port


def start_on_loopback(gateway, config):
    """Starts it with nothing changed but the addresses, which lead nowhere."""
    for door in config["upstreams"]:
        scheme = door["upstream"].partition(":")[0].replace("dynamodb", "dynamodb+http")
        door |= {"upstream": f"{scheme}://{HOST}:1", "listen": free_port(), "advertise": HOST}
    gateway.serve_config(config | {"admin": gateway.admin})
    assert len(gateway.metrics().samples("shapegate_connections")) == len(config["upstreams"])


@pytest.mark.parametrize("name", ["replicated", "sidecar"])
def test_a_manifests_config_and_map_load(new_gateway, name):
    config_map, *_ = yaml.safe_load_all((ROOT / f"deploy/kubernetes/{name}.yaml").read_text())
    gateway, files = new_gateway(), config_map["data"]
    (gateway.folder / "access-map.yaml").write_text(files["access-map.yaml"])
    start_on_loopback(gateway, yaml.safe_load(files["shapegate.yaml"]))
    assert gateway.metrics().samples("shapegate_pattern_info", pattern="order-by-id")


def test_the_manuals_config_loads(new_gateway, authority):
    manual = (ROOT / "docs/configuration.md").read_text()
    example = re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]
    gateway, identity = new_gateway(), authority.issue()
    contents = {
        "yaml": "version: 1",
        "crt": identity.cert.read_text(),
        "key": identity.key.read_text(),
    }
    for name, kind in re.findall(r"([\w-]+\.(yaml|crt|key))\b", example):
        (gateway.folder / name).write_text(contents[kind])
    start_on_loopback(gateway, yaml.safe_load(example))
