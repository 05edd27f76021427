"""Runs Node programs with the applications' dependencies."""

from pathlib import Path

from launcher.cache import TESTS, run
from launcher.toolchains import npm_project, tool


def node_modules():
    return npm_project(TESTS / "drivers/node/applications") / "node_modules"


def run_script(name, *arguments, env=None):
    """Runs a script of this folder to its end."""
    script = Path(__file__).with_name(name)
    env = {"NODE_PATH": str(node_modules()), **(env or {})}
    run([tool("node"), script, *map(str, arguments)], env=env)
