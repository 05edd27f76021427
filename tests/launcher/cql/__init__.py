"""Apache Cassandra with password authentication, alone or as a cluster."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, Session
from cassandra.policies import RoundRobinPolicy, WhiteListRoundRobinPolicy
from cassandra.query import SimpleStatement

from launcher.cql.node import DEFAULT_VERSION, VERSIONS, Node, Ring
from launcher.ports import free_port
from launcher.waiting import wait_until

__all__ = ["DEFAULT_VERSION", "PASSWORD", "USER", "VERSIONS", "Deployment", "cluster", "connect"]

USER = "root"
PASSWORD = "only-for-tests"


@dataclass(frozen=True)
class Deployment:
    """Running nodes, as an application sees them."""

    nodes: list[Node]
    port: int

    @property
    def upstream(self) -> str:
        """What `shapegate serve` takes."""
        return "cql://" + ",".join(f"{node.host}:{self.port}" for node in self.nodes)

    def direct(self, node: int = 0, **options: Any) -> Any:
        """A session with one node only, for a `with` statement."""
        host = self.nodes[node].host
        return connect(host, self.port, policy=WhiteListRoundRobinPolicy([host]), **options)

    def await_agreement(self, **options: Any) -> None:
        """Waits until every node can log a user in and reach all the others."""
        read = SimpleStatement(
            "SELECT role FROM system_auth.roles", consistency_level=ConsistencyLevel.ALL
        )

        def is_joined(node: int) -> bool:
            with self.direct(node, **options) as session:
                peers = session.execute("SELECT tokens FROM system.peers")
                joined = sum(peer.tokens is not None for peer in peers)
                return joined == len(self.nodes) - 1 and bool(session.execute(read))

        nodes = range(len(self.nodes))
        wait_until(lambda: all(map(is_joined, nodes)), "the ring", tolerate=(Exception,))


@contextmanager
def cluster(
    size: int = 1, version: str = DEFAULT_VERSION, *, durable: bool = False, **settings: object
) -> Iterator[Deployment]:
    """Nodes on 127.0.0.2 and up, so that no node shares the gateway's address."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cassandra-")))
        hosts = [f"127.0.0.{2 + index}" for index in range(size)]
        ring = Ring(version, hosts, free_port(), free_port(), durable, settings)
        nodes = [stack.enter_context(Node(ring, host, folder / host)) for host in hosts]
        for node in nodes:
            node.await_listening()
        deployment = Deployment(nodes, ring.native_port)
        _add_user(deployment)
        yield deployment


@contextmanager
def connect(
    host: str,
    port: int,
    *,
    user: str = USER,
    password: str = PASSWORD,
    policy: Any = None,
    **options: Any,
) -> Iterator[Session]:
    """A session of the Python driver, patient enough for a loaded machine."""
    profile = ExecutionProfile(policy or RoundRobinPolicy(), request_timeout=60)
    with Cluster(
        [host],
        port,
        auth_provider=PlainTextAuthProvider(user, password),
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        connect_timeout=60,
        control_connection_timeout=60,
        **options,
    ) as driver:
        # The driver holds its sessions weakly.
        session = driver.connect(wait_for_all_pools=True)
        yield session


def _add_user(deployment: Deployment) -> None:
    """Makes a superuser whom, unlike the built-in one, each node can log in by itself."""
    built_in = {"user": "cassandra", "password": "cassandra"}
    deployment.await_agreement(**built_in)
    replication = {"class": "SimpleStrategy", "replication_factor": len(deployment.nodes)}
    with deployment.direct(0, **built_in) as session:
        session.execute(f"ALTER KEYSPACE system_auth WITH replication = {replication}")
        session.execute(
            f"CREATE ROLE {USER} WITH SUPERUSER = true AND LOGIN = true AND PASSWORD = '{PASSWORD}'"
        )
    deployment.await_agreement()
