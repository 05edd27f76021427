"""One Cassandra process, run from the jars on Maven Central and tuned to start in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import yaml

from launcher.cache import installed, run
from launcher.conda import conda_programs
from launcher.ports import accepts
from launcher.process import Process
from launcher.toolchains import tool

VERSIONS = {"4.1": "4.1.10", "5.0": "5.0.9"}
DEFAULT_VERSION = "5.0"

# Each runs on nothing later.
_LATEST_JAVA = {"4.1": 11, "5.0": 17}

_HERE = Path(__file__).parent

# The server reaches into these parts of the JDK.
_OPENED = {
    "java.base": """java.io java.lang java.lang.module java.lang.reflect java.math java.net java.nio
        java.util java.util.concurrent java.util.concurrent.atomic jdk.internal.loader
        jdk.internal.math jdk.internal.misc jdk.internal.module jdk.internal.ref
        jdk.internal.reflect jdk.internal.util.jar sun.nio.ch""",
    "java.management.rmi": "com.sun.jmx.remote.internal.rmi",
    "java.rmi": "sun.rmi.registry sun.rmi.server",
    "java.sql": "java.sql",
    "jdk.management": "com.sun.management.internal",
}

# No optimising compiler, no collector threads and no verifier: tests share few cores.
_JVM_FLAGS = """-Xms512m -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"""

_PROPERTIES = {
    "cassandra-foreground": "yes",
    "java.net.preferIPv4Stack": "true",
    "logback.configurationFile": _HERE / "logback.xml",
    # None of the waits that make a real cluster safe.
    "cassandra.allow_unsafe_join": "true",
    "cassandra.ring_delay_ms": 1000,
    "cassandra.shutdown_announce_in_ms": 0,
    "cassandra.skip_wait_for_gossip_to_settle": 0,
    "cassandra.superuser_setup_delay_ms": 0,
    "cassandra.auth_bcrypt_gensalt_log2_rounds": 4,
}


@dataclass(frozen=True)
class Ring:
    """What the nodes of one cluster have in common."""

    version: str
    hosts: list[str]
    native_port: int
    storage_port: int
    # Whether what is acknowledged outlives SIGKILL, which is slower.
    durable: bool
    # More of cassandra.yaml.
    settings: Mapping[str, object]


class Node:
    """A node that can be stopped, and started again with its data."""

    process: Process

    def __init__(self, ring: Ring, host: str, folder: Path) -> None:
        self.host = host
        self._ring = ring
        self._folder = folder
        self._config = folder / "cassandra.yaml"
        folder.mkdir()
        self._config.write_text(yaml.safe_dump({**self._settings(), **ring.settings}))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.stop()

    def start(self) -> None:
        jars = _jars(self._ring.version)
        properties = {
            **_PROPERTIES,
            "cassandra.test.flush_local_schema_changes": str(self._ring.durable).lower(),
            "cassandra.config": self._config.as_uri(),
            "cassandra.storagedir": self._folder,
            "cassandra.triggers_dir": self._folder,
        }
        command = [
            str(_java(self._ring.version)),
            *_JVM_FLAGS.split(),
            *(
                f"--add-opens={module}/{package}=ALL-UNNAMED"
                for module, packages in _OPENED.items()
                for package in packages.split()
            ),
            *(f"-D{name}={value}" for name, value in properties.items()),
            f"-javaagent:{next(jars.glob('jamm-*.jar'))}",
            *("-cp", f"{jars}/*", "org.apache.cassandra.service.CassandraDaemon"),
        ]
        self.process = Process(command, self._folder / "cassandra")

    def await_listening(self) -> None:
        self.process.wait_until(lambda: accepts(self._ring.native_port, self.host), timeout=240)

    def _settings(self) -> dict[str, object]:
        ring = self._ring
        seeds = ",".join(f"{host}:{ring.storage_port}" for host in ring.hosts)
        seed_provider = "org.apache.cassandra.locator.SimpleSeedProvider"
        return {
            "cluster_name": "shapegate",
            "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
            "endpoint_snitch": "SimpleSnitch",
            "seed_provider": [{"class_name": seed_provider, "parameters": [{"seeds": seeds}]}],
            "num_tokens": 1,
            "initial_token": str(2**64 // len(ring.hosts) * ring.hosts.index(self.host) - 2**62),
            "listen_address": self.host,
            "rpc_address": self.host,
            "storage_port": ring.storage_port,
            "native_transport_port": ring.native_port,
            "authenticator": "PasswordAuthenticator",
            "authorizer": "CassandraAuthorizer",
            "auth_read_consistency_level": "LOCAL_ONE",
            "commitlog_sync": "batch" if ring.durable else "periodic",
            **({} if ring.durable else {"commitlog_sync_period": "10s"}),
            "auto_snapshot": False,
            "materialized_views_enabled": True,
            # 4.1 weighs each at about a megabyte, and would evict one before its first use.
            "prepared_statements_cache_size": "512MiB",
            "key_cache_size": "0MiB",
            "counter_cache_size": "0MiB",
            # A busy machine must not look like a dead node, or fail a request.
            "phi_convict_threshold": 16,
            **{f"{kind}request_timeout": "30s" for kind in ("", "read_", "range_", "write_")},
            "counter_write_request_timeout": "30s",
        }


def _jars(version: str) -> Path:
    def install(folder: Path) -> None:
        wanted = [f"-Dcassandra={VERSIONS[version]}", f"-DoutputDirectory={folder}"]
        (folder / "pom.xml").write_bytes((_HERE / "pom.xml").read_bytes())
        goal = "dependency:copy-dependencies"
        run([tool("mvn"), "--batch-mode", "--quiet", goal, *wanted], cwd=folder)

    return installed(f"cassandra-{version}", [VERSIONS[version], _HERE / "pom.xml"], install)


def _java(version: str) -> Path:
    java = _LATEST_JAVA[version]
    return conda_programs(f"openjdk-{java}", f"openjdk={java}") / "java"
