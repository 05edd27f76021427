"""Free loopback ports that stay ours, even while their server restarts."""

import fcntl
import os
import random
import socket
import tempfile
import threading
from pathlib import Path

HOST = "127.0.0.1"

# Below the ports that systems hand out to outgoing connections.
_CANDIDATES = range(10_000, 27_000)

# Byte N of this file is locked by the launcher that owns port N, until that launcher exits.
_LEDGER = (Path(tempfile.gettempdir()) / f"shapegate-ports-{os.getuid()}.lock").open("w")
# File locks do not keep a process from itself.
_ours: set[int] = set()
_ours_lock = threading.Lock()
_random = random.SystemRandom()


def free_port() -> int:
    return free_ports(1)[0]


def free_ports(count: int) -> range:
    """A run of consecutive free ports."""
    with _ours_lock:
        for _ in range(1000):
            first = _random.choice(_CANDIDATES)
            ports = range(first, first + count)
            if all(map(_claim, ports)):
                return ports
    raise RuntimeError(f"found no run of {count} free ports")


def accepts(port: int, host: str = HOST) -> bool:
    """Whether something listens there."""
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


def _claim(port: int) -> bool:
    if port in _ours:
        return False
    try:
        fcntl.lockf(_LEDGER, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
        _ours.add(port)
        with socket.socket() as trial:
            trial.bind((HOST, port))
    except OSError:
        return False
    return True
