"""The case file, and the blog that it is about."""

import json

from cassandra import ReadFailure

from launcher.cache import TESTS
from launcher.waiting import wait_until

_FILE = json.loads((TESTS / "cases/cql.json").read_text())
CASES = _FILE["cases"]


def build_blog(session):
    """Also restores what the destructive cases remove."""
    for statement in _FILE["setup"]:
        session.execute(statement)
    for case in CASES:
        if case["expect"] == "scan":
            await_index(session, case["cql"])


def await_index(session, read):
    wait_until(lambda: session.execute(read) is not None, "an index", tolerate=(ReadFailure,))
