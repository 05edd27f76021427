"""Mixed traffic on all three engines for a long time. Memory and descriptors must end flat.

GATEWAY_BINARY=target/release/shapegate tests/launch.py run python -m e2e.production.soak
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from e2e.production.certificates import Authority, Trust
from e2e.production.databases import ENGINES
from e2e.production.front import Front, is_denied
from e2e.production.sizes import MIB, descriptors, memory
from e2e.production.writers import Writers
from launcher.dynamodb import Key
from launcher.gateway import Gateway

# Small enough to be full within the first quarter.
LIMITS = {"shapes": 200}


def soak(engine, seconds):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        authority = Authority(folder)
        database = stack.enter_context(ENGINES[engine].running(folder, authority))
        gateway = stack.enter_context(Gateway())
        front = stack.enter_context(
            Front(gateway, database, limits=LIMITS, tls=authority.issue().settings)
        )
        trust, samples = Trust(authority), []
        driver, end = front.driver(trust), time.monotonic() + seconds
        with Writers(driver, threads=2, pause=0.4) as writers:
            for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(1)):
                misbehave(front, driver, trust, turn)
                time.sleep(1)
                samples.append((memory(gateway) / MIB, descriptors(gateway)))
        assert writers.errors == []
        writers.assert_exactly_once(database)
        print(f"{engine}: {front.metric('requests_total'):.0f} requests, {turn} turns")
        return is_flat(engine, samples)


def misbehave(front, driver, trust, turn):
    """A denial, a new shape, and a client that leaves mid-message. Now and then, larger things."""
    assert is_denied(driver.scan)
    with front.database.wire(front.port, trust) as wire:
        wire.greet()
        assert wire.is_refused(wire.shape(turn, 0))
        if turn % 30 == 0:
            assert wire.ask(wire.large_read())
            front.gateway.reload(front.database.access_map)
            driver.pages()
        wire.send(wire.opening(1_000_000) + bytes(100_000))


def is_flat(engine, samples):
    """Compares the medians of the second and the last quarter."""
    size = len(samples) // 4
    quarters = [samples[size * n :][:size] for n in range(4)]
    medians = [[statistics.median(each) for each in zip(*part, strict=True)] for part in quarters]
    print(
        engine,
        *(f"{used:.1f} MiB and {files:.0f} descriptors" for used, files in medians),
        sep=" | ",
    )
    (used_early, files_early), (used_late, files_late) = medians[1], medians[3]
    return used_late <= used_early * 1.1 + 1 and files_late <= files_early + 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = parser.parse_args().minutes * 60
    os.environ.update(Key().environment())
    with ThreadPoolExecutor() as pool:
        verdicts = list(pool.map(lambda engine: soak(engine, seconds), ENGINES))
    raise SystemExit(0 if all(verdicts) else "not flat")


if __name__ == "__main__":
    main()
