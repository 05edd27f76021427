"""Who is connected to the nodes, as the kernel has it."""

import contextlib
import socket
from pathlib import Path

ESTABLISHED = "01"


def connections_to(deployment):
    """The node's IP for each socket that is connected to a node's client port, by inode."""
    found = {}
    for table in ("tcp", "tcp6"):
        for line in Path("/proc/net", table).read_text().splitlines()[1:]:
            fields = line.split()
            address, port = fields[2].split(":")
            if int(port, 16) == deployment.port and fields[3] == ESTABLISHED:
                found[f"socket:[{fields[9]}]"] = socket.inet_ntoa(bytes.fromhex(address[-8:])[::-1])
    hosts = [node.host for node in deployment.nodes]
    return {inode: host for inode, host in found.items() if host in hosts}


def sockets_of(gateway):
    sockets = set()
    for descriptor in Path(f"/proc/{gateway.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sockets.add(str(descriptor.readlink()))
    return sockets


def nodes_reached(deployment, gateway):
    """The nodes that have clients, all of which must be the gateway."""
    before = connections_to(deployment)
    sockets = sockets_of(gateway)
    lasting = before.items() & connections_to(deployment).items()
    assert {inode for inode, _ in lasting} <= sockets, "a client went round the gateway"
    return {host for _, host in lasting}
