"""Two gateways that share nothing, behind HAProxy, are one database to a driver."""

import pytest

from e2e.production.databases.base import BLOBS
from e2e.production.front import is_denied
from e2e.production.writers import KEYS, Writers
from launcher.haproxy import balancer
from launcher.ports import free_port
from launcher.waiting import wait_until


@pytest.fixture
def replicas(serve, stack):
    port = free_port()
    replicas = [serve(listen=f"127.0.0.{host}:{port}") for host in (10, 11)]
    stack.enter_context(balancer(port, [replica.door["listen"] for replica in replicas]))
    return replicas


def test_cursors_transactions_and_prepared_statements_work_through_either(replicas, database):
    def work(driver):
        keys = [next(KEYS), next(KEYS)]
        driver.add_one_to_each(keys)
        assert [driver.count(key) for key in keys] == [1, 1]
        assert driver.pages() == list(range(BLOBS))
        assert is_denied(driver.scan)

    with database.driver(replicas[0].port) as driver, Writers(driver) as writers:
        work(driver)
        # Whichever holds the driver's connections, it is lost in turn, with all that it knew.
        for replica in replicas:
            replica.gateway.stop()
            writers.await_progress(20)
            wait_until(lambda: work(driver) is None, "the other", tolerate=(Exception,))
            [survivor] = [other for other in replicas if other is not replica]
            assert survivor.metric("requests_total", pattern="add-one") > 0
            replica.gateway.restart()
    writers.assert_exactly_once(database)


@pytest.mark.parametrize("database", ["mongodb"], indirect=True)
def test_a_cursor_and_a_transaction_go_on_through_another_replica(replicas):
    driver, keys = replicas[0].driver(), [next(KEYS) for _ in range(12)]
    with driver.client.start_session() as session, session.start_transaction():
        cursor = driver.cursor()
        for number, key in enumerate(keys):
            # With a pool that is emptied, each command has a new connection.
            for server in driver.client._topology._servers.values():
                server.pool.reset_without_pause()
            assert next(cursor)["_id"] == number
            driver.counts.update_one({"_id": key}, {"$inc": {"hits": 1}}, True, session=session)
    assert [driver.count(key) for key in keys] == [1] * len(keys)
    assert all(replica.metric("requests_total", pattern="add-one") for replica in replicas)
