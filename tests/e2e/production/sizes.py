"""How large the tests are, and what a process takes.

With `FULL_SIZE=1` and an optimised `GATEWAY_BINARY`, `pytest -s` prints the figures of
docs/limits.md.
"""

import os
import re
from pathlib import Path

KIB, MIB = 1 << 10, 1 << 20
IS_FULL = os.environ.get("FULL_SIZE") == "1"


def scaled(usual, full):
    return full if IS_FULL else usual


def memory(gateway):
    """Resident bytes, without the pages of the program's own file."""
    return _status(gateway, "RssAnon")


def peak_memory(gateway):
    """The most that was ever resident, all included."""
    return _status(gateway, "VmHWM")


def descriptors(gateway):
    return sum(1 for _ in Path(f"/proc/{gateway.process.pid}/fd").iterdir())


def _status(gateway, field):
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * KIB
