"""HAProxy, as the load balancer in front of several gateways."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from launcher.ports import HOST, accepts
from launcher.process import Process

_CONFIG = """\
global
    nbthread 1
    maxconn 256
listen gateways
    mode tcp
    bind {address}
    balance roundrobin
    option redispatch 1
    timeout connect 5s
    timeout client 1h
    timeout server 1h
"""


@contextmanager
def balancer(port: int, addresses: Sequence[str]) -> Iterator[None]:
    """Gives each new connection to the next of `addresses` that takes it."""
    servers = "".join(f"    server s{n} {address}\n" for n, address in enumerate(addresses))
    with tempfile.TemporaryDirectory(prefix="haproxy-") as name:
        config = Path(name, "haproxy.cfg")
        config.write_text(_CONFIG.format(address=f"{HOST}:{port}") + servers)
        with Process(["haproxy", "-f", config], Path(name, "haproxy")) as process:
            process.wait_until(lambda: accepts(port))
            yield
