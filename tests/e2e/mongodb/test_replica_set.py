"""Drivers find every member through the gateway, and stay behind it."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pymongo import MongoClient, ReadPreference, monitoring
from pymongo.errors import OperationFailure

from e2e.mongodb import wire
from e2e.mongodb.denials import denied
from e2e.mongodb.wire import Connection, body, message
from launcher.mongodb import PASSWORD
from launcher.ports import HOST
from launcher.waiting import wait_until

pytestmark = pytest.mark.on("replica_set")

AUTHENTICATION_FAILED = 18


class Dialled(monitoring.ServerHeartbeatListener):
    """Every server that a driver has ever checked on."""

    def __init__(self):
        self.addresses = set()

    def started(self, event):
        self.addresses.add("{}:{}".format(*event.connection_id))

    succeeded = failed = started


def member_addresses(gateway):
    return [f"{HOST}:{port}" for port in gateway.ports[:3]]


def wait_for_all_members(client):
    client.admin.command("ping")
    wait_until(lambda: client.primary and len(client.secondaries) == 2, "all three members")


def assert_rewritten(hello, gateway, deployment):
    assert sorted(hello["hosts"]) == member_addresses(gateway)
    assert hello["me"] == gateway.address
    assert hello["primary"] in member_addresses(gateway)
    assert not any(member in str(hello) for member in deployment.addresses)


@pytest.mark.parametrize("seeds", [slice(3), slice(1), slice(2, 3)], ids=["all", "first", "last"])
def test_a_driver_finds_every_member_through_the_gateway(deployment, new_gateway, connect, seeds):
    gateway = new_gateway().serve(f"mongodb://{','.join(deployment.addresses[seeds])}")
    dialled = Dialled()
    client = connect(gateway, event_listeners=[dialled])
    wait_for_all_members(client)
    users = client.shop.users.with_options(read_preference=ReadPreference.SECONDARY)
    assert users.find_one({"email": "user7@example.com"})["_id"] == 7
    with denied("scan"):
        users.find_one({"name": "User 7"})
    assert sorted(dialled.addresses) == member_addresses(gateway)


def test_ports_follow_the_order_of_the_upstream(deployment, gateway):
    def process(address):
        with Connection(address) as connection:
            return connection.command({"hello": 1}, "admin")["topologyVersion"]["processId"]

    assert list(map(process, member_addresses(gateway))) == list(map(process, deployment.addresses))


def test_hello_is_rewritten_however_it_is_asked(deployment, gateway, raw):
    for spelling in ["hello", "isMaster", "ismaster"]:
        modern = body({spelling: 1, "$db": "admin"})
        for request in [
            wire.legacy_query({spelling: 1}),
            message(modern),
            message(modern, flags=wire.CHECKSUM),
            wire.compressed(message(modern)),
        ]:
            assert_rewritten(raw.ask(request), gateway, deployment)


def test_a_streamed_hello_is_rewritten_every_time(deployment, gateway, raw):
    version = raw.command({"hello": 1}, "admin")["topologyVersion"]
    hello = {"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 10, "$db": "admin"}
    raw.send(message(body(hello), flags=wire.EXHAUST_ALLOWED))
    replies = [raw.receive() for _ in range(4)]
    for earlier, reply in itertools.pairwise(replies):
        assert reply.flags & wire.MORE_TO_COME
        assert reply.response_to == earlier.request_id
        assert_rewritten(reply.document, gateway, deployment)


def test_the_advertised_host_is_what_drivers_are_told(deployment, new_gateway):
    gateway = new_gateway().serve(deployment.upstream, "--advertise", "localhost")
    with Connection(gateway.address) as raw:
        hosts = raw.command({"hello": 1}, "admin")["hosts"]
    assert hosts == [f"localhost:{port}" for port in gateway.ports[:3]]


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-1", "SCRAM-SHA-256"])
def test_logins_pass_through(deployment, gateway, connect, mechanism):
    client = connect(gateway, user="reader", authMechanism=mechanism)
    status = client.admin.command("connectionStatus")
    assert status["authInfo"]["authenticatedUsers"] == [{"user": "reader", "db": "admin"}]
    wrong = deployment.uri(gateway.address, user="reader").replace(PASSWORD, "wrong")
    with (
        MongoClient(wrong, authMechanism=mechanism) as client,
        pytest.raises(OperationFailure) as raised,
    ):
        client.admin.command("ping")
    assert raised.value.code == AUTHENTICATION_FAILED


@pytest.mark.parametrize("seeds", [slice(3), slice(2, 3)], ids=["all", "last"])
def test_a_driver_carries_on_after_the_gateway_restarts(deployment, new_gateway, connect, seeds):
    gateway = new_gateway().serve(f"mongodb://{','.join(deployment.addresses[seeds])}")
    dialled = Dialled()
    client = connect(gateway, event_listeners=[dialled], heartbeatFrequencyMS=500)
    wait_for_all_members(client)
    primary = client.primary
    gateway.restart()
    assert client.shop.users.find_one({"_id": 7})
    wait_for_all_members(client)
    assert client.primary == primary
    assert sorted(dialled.addresses) == member_addresses(gateway)


def test_a_primary_that_steps_down_under_load_loses_nothing(gateway, connect, direct):
    dialled = Dialled()
    clients = {"direct": direct, "gateway": connect(gateway, event_listeners=[dialled])}
    written = dict.fromkeys(clients, 0)
    done = threading.Event()
    direct.scratch.counters.create_index("name")

    def load(name):
        counters = clients[name].scratch.counters
        while not done.is_set():
            counters.update_one({"name": name}, {"$inc": {"n": 1}}, upsert=True)
            written[name] += 1
            assert counters.find_one({"name": name})["n"] == written[name]

    def wait_for_more_writes():
        goal = max(written.values()) + 20
        wait_until(lambda: min(written.values()) > goal or any(f.done() for f in loads), "writes")

    with ThreadPoolExecutor() as threads:
        loads = [threads.submit(load, name) for name in clients]
        try:
            wait_for_more_writes()
            first = clients["gateway"].primary
            direct.admin.command("replSetStepDown", 30, secondaryCatchUpPeriodSecs=25)
            wait_for_more_writes()
        finally:
            done.set()
    assert [future.exception() for future in loads] == [None, None]
    assert clients["gateway"].primary != first
    assert sorted(dialled.addresses) == member_addresses(gateway)
