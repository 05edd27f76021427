"""`--record` and `/api/shapes`: nothing is lost, and nothing counts twice."""

import json
import os
from signal import SIGKILL, SIGTERM

import pytest

from e2e.rollout.road import recorded_requests, shapegate
from launcher.waiting import wait_until


@pytest.fixture
def send(mongod, shop):
    def send(gateway, count, field="_id"):
        with mongod.client(gateway.address) as client:
            for number in range(count):
                client.shop.users.find_one({field: number})

    return send


def await_saved(file, count):
    wait_until(lambda: file.exists() and recorded_requests(file) == count, f"{count} in {file}")


def test_counts_survive_a_restart_and_a_kill(road, mongod, send):
    gateway = road.serve(mongod)
    send(gateway, 3)
    gateway.restart(SIGTERM)
    assert recorded_requests(road.recording) == 3

    send(gateway, 4)
    await_saved(road.recording, 7)
    gateway.restart(SIGKILL)
    send(gateway, 5)
    assert recorded_requests(f"http://{gateway.admin}") == 12
    gateway.stop(SIGTERM)
    assert recorded_requests(road.recording) == 12


def test_replicas_add_up_and_views_of_one_do_not(road, mongod, send, new_gateway):
    first, sharing = road.serve(mongod), road.serve(mongod)
    unrecorded = new_gateway().serve(mongod.upstream, mode="observe")
    for gateway, count in [(first, 1), (sharing, 2), (unrecorded, 4)]:
        send(gateway, count)
    await_saved(road.recording, 3)
    urls = [f"http://{gateway.admin}/api/shapes" for gateway in (first, sharing, unrecorded)]
    assert recorded_requests(road.recording, road.recording, *urls, *urls) == 7


def test_deleting_the_file_starts_afresh_and_forgets_a_scan(road, mongod, shop, send):
    gateway = road.serve(mongod)
    send(gateway, 2, "age")
    await_saved(road.recording, 2)
    with mongod.client(gateway.address) as client:
        client.shop.users.create_index("age")
    road.recording.unlink()
    send(gateway, 3, "age")
    await_saved(road.recording, 3)
    road.learn()
    assert road.findings() == {}


def test_a_file_that_cannot_be_read_is_never_overwritten(road, mongod, send):
    gateway = road.serve(mongod)
    road.recording.write_text("my notes")
    send(gateway, 2)
    wait_until(lambda: "left as it is" in gateway.process.stderr(), "the error")
    assert road.recording.read_text() == "my notes"

    start = ["serve", mongod.upstream, "--mode", "observe", "--listen", "0", "--admin", "0"]
    assert "shapes.json:1" in shapegate(*start, "--record", road.recording, status=2).stderr
    assert road.recording.read_text() == "my notes"

    pipe = road.recording.with_name("pipe")
    os.mkfifo(pipe)
    assert "not a regular file" in shapegate(*start, "--record", pipe, status=2).stderr

    road.recording.unlink()
    await_saved(road.recording, 2)


def test_a_recording_stays_bounded_over_restarts(road, mongod, send, new_gateway):
    gateway = new_gateway()
    upstream = {"name": "shop", "upstream": mongod.upstream, "listen": gateway.address}
    upstream |= {"mode": "observe", "record": "shapes.json"}
    config = {"version": 1, "admin": gateway.admin, "limits": {"shapes": 10}}
    gateway.serve_config(config | {"upstreams": [upstream]})
    for run in "abc":
        for number in range(6):
            send(gateway, 1, f"{run}{number}")
        gateway.restart(SIGTERM)

    road.recording = gateway.folder / "shapes.json"
    assert sum("shape" in entry for entry in json.loads(road.recording.read_text())["shapes"]) == 10
    assert recorded_requests(f"http://{gateway.admin}/?upstream=shop") == 18
    assert "limits.shapes" in road.run("learn", "--accept-existing").stdout
    assert set(road.findings(status=1)) == {("error", "not-judged")}


def test_a_gateway_with_a_token_is_read_with_it(mongod, send, new_gateway):
    token = {"SHAPEGATE_ADMIN_TOKEN": "only-for-tests"}
    gateway = new_gateway().serve(mongod.upstream, mode="observe", env=token)
    send(gateway, 1)
    report = ["report", "--from", f"http://{gateway.admin}"]
    assert "SHAPEGATE_ADMIN_TOKEN" in shapegate(*report, status=2).stderr
    assert "find on shop.users" in shapegate(*report, env=token).stdout
