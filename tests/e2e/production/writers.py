"""Numbered writes from several threads, with a record of which were acknowledged."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from launcher.waiting import wait_until

# Each key is written once in a whole run, so a count of two is a write that arrived twice.
KEYS = itertools.count(1)


class Writers:
    def __init__(self, driver, threads=4, pause=0.01):
        self.acknowledged, self.doubtful, self.errors = [], [], []
        self._driver, self._pause = driver, pause
        self._running = True
        self._pool = ThreadPoolExecutor(threads)
        self._threads = [self._pool.submit(self._write) for _ in range(threads)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._running = False
        self._pool.shutdown()
        for thread in self._threads:
            thread.result()

    def await_progress(self, writes=8):
        wanted = len(self.acknowledged) + writes
        wait_until(lambda: len(self.acknowledged) >= wanted, "writes to succeed")

    def assert_exactly_once(self, database):
        with database.direct() as direct:
            assert {direct.count(key) for key in self.acknowledged} == {1}
            assert {direct.count(key) for key in self.doubtful} <= {0, 1}

    def _write(self):
        while self._running:
            key, outcome = next(KEYS), self.doubtful
            try:
                self._driver.add_one(key)
                outcome = self.acknowledged
                assert self._driver.count(key) == 1, "a reply reached the wrong request"
            except AssertionError:
                raise
            except Exception as error:
                self.errors.append(error)
                time.sleep(0.1)
            outcome.append(key)
            time.sleep(self._pause)
