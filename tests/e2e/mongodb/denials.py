"""How a denial looks to a driver."""

import re
from contextlib import contextmanager

import pytest
from pymongo.errors import OperationFailure

CODE = 411


def rule_of(refusal):
    """The rule that a reply or a driver's error names, if it is a denial."""
    reply = refusal.details if isinstance(refusal, OperationFailure) else refusal
    named = re.match(r"shapegate: denied by rule ([a-z-]+): ", reply.get("errmsg", ""))
    if not named:
        return None
    assert reply["code"] == CODE
    assert "errorLabels" not in reply
    return named[1]


@contextmanager
def denied(rule):
    with pytest.raises(OperationFailure) as raised:
        yield raised
    assert rule_of(raised.value) == rule, raised.value.details
