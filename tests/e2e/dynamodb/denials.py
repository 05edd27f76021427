"""How a denial looks to boto3."""

import re
from contextlib import contextmanager

import pytest
from botocore.exceptions import ClientError


def rule_in(message):
    named = re.match(r"shapegate: denied by rule ([a-z-]+): ", message)
    return named and named[1]


@contextmanager
def fails_with(code):
    with pytest.raises(ClientError) as raised:
        yield raised
    assert raised.value.response["Error"]["Code"] == code, raised.value


@contextmanager
def denied(rule):
    with fails_with("AccessDeniedException") as raised:
        yield raised
    response = raised.value.response
    assert rule_in(response["Error"]["Message"]) == rule, raised.value
    assert response["ResponseMetadata"]["HTTPStatusCode"] == 400
    assert response["ResponseMetadata"]["RetryAttempts"] == 0
