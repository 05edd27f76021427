"""The JSON Schemas and the shell completions."""

import subprocess

import pytest

from e2e.rollout.road import shapegate
from launcher.cache import ROOT


@pytest.mark.parametrize(("name", "file"), [("map", "access-map.json"), ("config", "config.json")])
def test_the_committed_schema_is_current(name, file):
    is_current = (ROOT / "schemas" / file).read_text() == shapegate("schema", name).stdout
    assert is_current, f"run: cargo run -- schema {name} > schemas/{file}"


def test_bash_completes_a_flag():
    ask = "COMP_WORDS=(shapegate learn --acc); COMP_CWORD=2; _shapegate shapegate --acc learn"
    script = f'{shapegate("completions", "bash").stdout}\n{ask}; echo "${{COMPREPLY[@]}}"'
    offered = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True)
    assert offered.stdout == "--accept-existing\n"
