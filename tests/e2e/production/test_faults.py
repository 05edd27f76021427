"""Whatever breaks, an acknowledged write is there once, and each reply reaches its own request."""

import time
from signal import SIGKILL, SIGTERM

import pytest

from e2e.production.link import Link
from e2e.production.writers import Writers
from launcher.ports import free_port

BEHIND = "127.0.0.10"


@pytest.mark.parametrize("side", ["client", "database"])
def test_connections_cut_and_stalled_in_the_middle_of_a_message(serve, database, stack, side):
    if side == "client":
        front = serve(listen=f"{BEHIND}:{free_port()}")
        link = stack.enter_context(Link(front.door["listen"], front.port))
    else:
        link = stack.enter_context(Link(database.address))
        front = serve(via=link.address)
    with database.driver(front.port) as driver, Writers(driver) as writers:
        for direction in ["requests", "replies"] * 2:
            writers.await_progress()
            with link.stalled(direction):
                time.sleep(0.1)
            writers.await_progress()
            link.cut(direction)
        writers.await_progress()
    writers.assert_exactly_once(database)


def test_the_gateway_and_the_database_restart(serve, database):
    front = serve()
    with Writers(front.driver()) as writers:
        for signal in [SIGKILL, SIGTERM]:
            writers.await_progress()
            front.gateway.restart(signal)
        writers.await_progress()
        database.kill_and_restart()
        writers.await_progress()
    assert writers.errors
    writers.assert_exactly_once(database)
