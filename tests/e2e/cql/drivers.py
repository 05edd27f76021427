"""The programs in `tests/drivers/`, which all run the same steps with another driver.

Each takes HOST PORT USER PASSWORD, connects to the keyspace `blog`, and answers each line of its
input with one line. The fields of a step are separated by tabs:

    hosts                       the IPs of the nodes that the driver knows
    key TABLE                   the table's partition key, from the driver's metadata
    plain TEXT                  "rows N", in pages of two, or "error MESSAGE"
    prepared TEXT VALUE...      the same
    batch TEXT VALUE...         the same, for a logged batch with one member for each value
"""

import os
import subprocess
import sys
from contextlib import contextmanager

from launcher.cache import TESTS
from launcher.cql import PASSWORD, USER
from launcher.ports import HOST
from launcher.toolchains import cargo_program, go_project, maven_project, npm_project, tool

DRIVERS = TESTS / "drivers"

PROGRAMS = {
    "python": lambda: [sys.executable, DRIVERS / "python/cql.py"],
    "java": lambda: [
        *(tool("java"), "-XX:TieredStopAtLevel=1"),
        *("-cp", maven_project(DRIVERS / "java/cql"), "Steps"),
    ],
    "go": lambda: [go_project(DRIVERS / "go/cql")],
    "node": lambda: [tool("node"), npm_project(DRIVERS / "node/cql") / "steps.js"],
    "rust": lambda: [cargo_program(DRIVERS / "rust", "cql")],
}


@contextmanager
def running(program, gateway):
    """Yields a function that runs one step, and returns its answer."""
    child = subprocess.Popen(
        [*program, HOST, str(gateway.port), USER, PASSWORD],
        env=os.environ | {"PYTHONPATH": str(TESTS)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def step(*fields):
        print(*fields, sep="\t", file=child.stdin, flush=True)
        answer = child.stdout.readline()
        assert answer, "the driver has ended"
        return answer.strip()

    with child:
        try:
            yield step
        finally:
            child.kill()
