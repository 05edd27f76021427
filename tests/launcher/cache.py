"""The git-ignored folder into which engines, tools and drivers are installed once."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
CACHE = (ROOT / ".cache").resolve()

Command = Sequence[str | Path]


def installed(name: str, pins: Sequence[str | Path], install: Callable[[Path], object]) -> Path:
    """The folder that `install` has filled, in this run or an earlier one.

    `pins` are the versions and files that decide what is installed. Other pins get another
    folder, so an install is never changed under a launcher that is using it.
    """
    digest = hashlib.sha256()
    for pin in pins:
        digest.update(pin.read_bytes() if isinstance(pin, Path) else pin.encode())
    folder = CACHE / f"{name}-{digest.hexdigest()[:10]}"
    complete = folder / ".complete"
    CACHE.mkdir(exist_ok=True)
    with (CACHE / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            print(f"Installing {name} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            complete.touch()
    return folder


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 1200,
) -> str:
    """Runs a program to its end and returns its stdout. A failure carries all that it printed."""
    result = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    if result.returncode != 0:
        words = " ".join(map(str, command))
        raise RuntimeError(
            f"`{words}` ended with status {result.returncode}:\n{result.stdout}{result.stderr}"
        )
    return result.stdout
