"""Fixtures for every area."""

import sys
from contextlib import ExitStack

import pytest

from launcher.gateway import Gateway


@pytest.fixture
def new_gateway():
    """Makes gateways for one test: `new_gateway().serve(upstream, access_map=...)`.

    Their logs are shown if the test fails, and a panic in one fails it.
    """
    gateways = []
    with ExitStack() as stack:

        def make():
            gateways.append(stack.enter_context(Gateway()))
            return gateways[-1]

        yield make
        logs = "".join(g.process.stderr() for g in gateways if hasattr(g, "process"))
    print(logs[-10_000:], file=sys.stderr)
    assert "a bug ended" not in logs
