"""The virtual environment that holds pytest, the Python drivers and the linters."""

import sys
from pathlib import Path

from launcher.cache import TESTS, installed, run

REQUIREMENTS = TESTS / "requirements.txt"


def virtualenv() -> Path:
    def install(folder: Path) -> None:
        run([sys.executable, "-m", "venv", folder])
        run([folder / "bin/python", "-m", "pip", "install", "--requirement", REQUIREMENTS])

    return installed("python", [sys.version, REQUIREMENTS], install)
