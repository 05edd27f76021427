"""Node, Java, Go and Prometheus (from PATH, or else conda-forge), and projects built with them.

A project is a folder of the repository. It is copied into the cache and built there, again
whenever one of its files changes.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from launcher.cache import CACHE, installed, run
from launcher.conda import conda_programs

_CONDA_SPECS = {
    "go": ["go-nocgo=1.26"],
    "java": ["openjdk=25", "maven=3.9"],
    "mvn": ["openjdk=25", "maven=3.9"],
    "node": ["nodejs=26"],
    "npm": ["nodejs=26"],
    "prometheus": ["prometheus=2.34"],
}


def tool(name: str) -> Path:
    """One of `_CONDA_SPECS`. One that was missing joins PATH, for its siblings."""
    if found := shutil.which(name):
        return Path(found)
    specs = _CONDA_SPECS[name]
    programs = conda_programs(specs[0].partition("=")[0], *specs)
    os.environ["PATH"] += f"{os.pathsep}{programs}"
    return programs / name


def npm_project(source: Path) -> Path:
    """The project with its `node_modules`, as `package-lock.json` pins them."""
    return _built(source, lambda copy: run([tool("npm"), "ci", "--ignore-scripts"], cwd=copy))


def maven_project(source: Path) -> str:
    """The class path of the compiled project and its dependencies."""

    def build(copy: Path) -> None:
        goals = ["compile", "dependency:copy-dependencies"]
        run([tool("mvn"), "--batch-mode", "--quiet", *goals], cwd=copy)

    target = _built(source, build) / "target"
    return f"{target}/classes{os.pathsep}{target}/dependency/*"


def go_project(source: Path) -> Path:
    """The program that a Go module builds."""

    def build(copy: Path) -> None:
        command = [str(tool("go")), "build", "-buildvcs=false", "-o", "program"]
        # An older Go fetches the one that `go.mod` names.
        run(command, cwd=copy, env={"CGO_ENABLED": "0", "GOTOOLCHAIN": "auto"})

    return _built(source, build) / "program"


def cargo_program(source: Path, name: str) -> Path:
    """One binary of a cargo workspace. Cargo itself knows what is stale, so nothing is copied."""
    target = CACHE / "cargo-target"
    run(["cargo", "build", "--locked", "--bin", name, "--target-dir", target], cwd=source)
    return target / "debug" / name


def _built(source: Path, build: Callable[[Path], object]) -> Path:
    def install(copy: Path) -> None:
        shutil.copytree(source, copy, dirs_exist_ok=True)
        build(copy)

    files = sorted(path for path in source.rglob("*") if path.is_file())
    return installed(f"{source.parent.name}-{source.name}", files, install)
