"""The virtual environment that holds pytest, the Python drivers and the linters."""

import shutil
from pathlib import Path

from launcher.cache import ROOT, TESTS, installed, run

REQUIREMENTS = TESTS / "requirements.txt"

# Not the latest Python, for which cassandra-driver and lz4 have no build.
PYTHON = f"python{(ROOT / '.python-version').read_text().strip()}"


def virtualenv() -> Path:
    def install(folder: Path) -> None:
        if not shutil.which(PYTHON):
            raise SystemExit(f"The tests and the demo need {PYTHON} on PATH.")
        run([PYTHON, "-m", "venv", folder], cwd=ROOT)
        run([folder / "bin/python", "-m", "pip", "install", "--requirement", REQUIREMENTS])

    return installed("python", [PYTHON, REQUIREMENTS], install)
