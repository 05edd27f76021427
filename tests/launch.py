#!/usr/bin/env python3
"""Enters the tests' virtual environment, making it first if need be.

tests/launch.py mongodb                  # start an engine; see --help
tests/launch.py run pytest -k failover   # run pytest, ruff, mypy or python from the environment
"""

import os
import sys

from launcher.cache import TESTS
from launcher.virtualenv import virtualenv


def main() -> None:
    programs = virtualenv() / "bin"
    match sys.argv[1:]:
        case ["run", program, *arguments]:
            pass
        case others:
            program, arguments = "python", ["-m", "launcher", *others]
    os.environ["PYTHONPATH"] = str(TESTS)
    os.execv(programs / program, [str(programs / program), *arguments])


if __name__ == "__main__":
    main()
