"""Each request of `tests/cases/dynamodb.json` gets its verdict through boto3."""

import json

import pytest
from botocore import xform_name

from e2e.dynamodb.denials import denied
from launcher.cache import TESTS
from launcher.dynamodb import Endpoint, dynoxide
from launcher.gateway import Gateway

FILE = json.loads((TESTS / "cases/dynamodb.json").read_text())


def send(client, request):
    return getattr(client, xform_name(request["op"]))(**request["body"])


@pytest.fixture(scope="module")
def client():
    """The gateway has no map: it learns the keys from the replies to CreateTable."""
    with dynoxide() as engine, Gateway() as gateway:
        gateway.serve(engine.upstream)
        # With the SDK's retries on, to show that a denial is not retried.
        client = Endpoint(gateway.address).client(retries={"mode": "standard"})
        for step in FILE["setup"]:
            send(client, step)
        yield client


@pytest.mark.parametrize("case", FILE["cases"], ids=lambda case: case["name"])
def test_verdict(client, case):
    if case["expect"] == "allow":
        assert send(client, case)["ResponseMetadata"]["HTTPStatusCode"] == 200
    else:
        with denied(case["expect"]):
            send(client, case)


def test_observe_forwards_them_all_and_counts_what_enforce_denies(front):
    with dynoxide() as engine:
        gateway, endpoint = front(upstream=engine, mode="observe")
        client = endpoint.client()
        for request in FILE["setup"] + FILE["cases"]:
            send(client, request)
    expected = [case["expect"] for case in FILE["cases"]]
    metrics = gateway.metrics()
    assert metrics.violations(rule="scan") == expected.count("scan")
    assert metrics.requests(verdict="would_deny") == len(expected) - expected.count("allow")
