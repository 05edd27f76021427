"""Programs from conda-forge, with no conda on the machine."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import rattler

from launcher.cache import installed


def conda_programs(name: str, *specs: str) -> Path:
    """The folder of programs that `specs`, such as `mongodb==8.0.23`, bring."""
    return installed(name, specs, lambda prefix: asyncio.run(_install(prefix, specs))) / "bin"


async def _install(prefix: Path, specs: Sequence[str]) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)
