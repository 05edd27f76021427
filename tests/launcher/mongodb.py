"""MongoDB alone, as a replica set with authentication, and sharded behind mongos."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pymongo import MongoClient

from launcher.conda import conda_programs
from launcher.ports import HOST, accepts, free_port
from launcher.process import Process
from launcher.waiting import wait_until

VERSIONS = {"7.0": "7.0.34", "8.0": "8.0.23", "8.3": "8.3.7"}
DEFAULT_VERSION = "8.0"

SET_NAME = "rs0"
PASSWORD = "only-for-tests"

Client = MongoClient[dict[str, Any]]


@dataclass(frozen=True)
class Deployment:
    """Running servers, as an application sees them."""

    addresses: list[str]
    replica_set: str | None = None
    processes: list[Process] = field(default_factory=list)

    @property
    def upstream(self) -> str:
        """What `shapegate serve` takes."""
        return f"mongodb://{','.join(self.addresses)}"

    def uri(self, *seeds: str, user: str = "root") -> str:
        """A connection string: to `seeds`, such as a gateway's address, or else to the servers."""
        hosts = ",".join(seeds or self.addresses)
        if self.replica_set is None:
            return f"mongodb://{hosts}/"
        return f"mongodb://{user}:{PASSWORD}@{hosts}/?replicaSet={self.replica_set}"

    def client(self, *seeds: str, user: str = "root", **options: Any) -> Client:
        return MongoClient(self.uri(*seeds, user=user), **options)

    def add_user(self, name: str, role: str, database: str) -> None:
        """A user who has nothing but `role` on `database`."""
        with self.client() as client:
            roles = [{"role": role, "db": database}]
            everywhere = {"w": len(self.addresses)}
            client.admin.command(
                "createUser", name, pwd=PASSWORD, roles=roles, writeConcern=everywhere
            )


@contextmanager
def standalone(version: str = DEFAULT_VERSION, *flags: str) -> Iterator[Deployment]:
    with _Servers(version) as servers:
        yield Deployment(servers.mongods(1, *flags))


@contextmanager
def lone_member(version: str = DEFAULT_VERSION, *flags: str) -> Iterator[Deployment]:
    """A set of one, with no login: the least that has transactions and change streams."""
    with _Servers(version) as servers:
        members = servers.mongods(1, "--replSet", SET_NAME, *flags)
        _initiate(SET_NAME, members)
        yield Deployment(members, processes=servers.processes)


@contextmanager
def replica_set(version: str = DEFAULT_VERSION, *flags: str) -> Iterator[Deployment]:
    """Three members that require a login. The user `root` exists; `add_user` makes others."""
    with _Servers(version) as servers:
        key = servers.folder / "key"
        key.touch(mode=0o600)
        key.write_text(secrets.token_hex(32))
        members = servers.mongods(3, "--replSet", SET_NAME, "--keyFile", str(key), *flags)
        _initiate(SET_NAME, members)
        # Until the first user exists, loopback may create one.
        with _direct(members[0]) as client:
            client.admin.command(
                "createUser", "root", pwd=PASSWORD, roles=["root"], writeConcern={"w": 3}
            )
        deployment = Deployment(members, SET_NAME)
        with deployment.client() as client:
            _let_all_vote(client)
        yield deployment


@contextmanager
def sharded(version: str = DEFAULT_VERSION) -> Iterator[Deployment]:
    """One mongos over two shards, `shard0` and `shard1`, of one member each."""
    with _Servers(version) as servers:
        roles = {"config": "--configsvr", "shard0": "--shardsvr", "shard1": "--shardsvr"}
        sets = {name: servers.mongods(1, role, "--replSet", name) for name, role in roles.items()}
        for name, members in sets.items():
            _initiate(name, members)
        config, *shards = (f"{name}/{members[0]}" for name, members in sets.items())
        router = servers.mongos(config)
        with _direct(router) as client:
            for shard in shards:
                client.admin.command("addShard", shard)
        yield Deployment([router])


TOPOLOGIES = {"standalone": standalone, "replica-set": replica_set, "sharded": sharded}


class _Servers(ExitStack):
    """The processes and the data of one deployment."""

    def __init__(self, version: str) -> None:
        super().__init__()
        self._programs = conda_programs(f"mongodb-{version}", f"mongodb=={VERSIONS[version]}")
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="mongodb-")))
        self.processes: list[Process] = []

    def mongods(self, count: int, *flags: str) -> list[str]:
        """Starts servers side by side, and returns their addresses once they listen."""
        small = ["--wiredTigerCacheSizeGB", "0.25"]
        if "--replSet" in flags:
            small += ["--oplogSize", "256"]
        started = [
            self._start("mongod", "--dbpath", tempfile.mkdtemp(dir=self.folder), *small, *flags)
            for _ in range(count)
        ]
        return [_listening(*server) for server in started]

    def mongos(self, config: str) -> str:
        return _listening(*self._start("mongos", "--configdb", config))

    def _start(self, program: str, *flags: str) -> tuple[Process, int]:
        port = free_port()
        command = [
            str(self._programs / program),
            *("--bind_ip", HOST, "--port", str(port), "--nounixsocket"),
            *("--setParameter", "enableTestCommands=1"),
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
            *flags,
        ]
        process = self.enter_context(Process(command, self.folder / f"{program}-{port}"))
        self.processes.append(process)
        return process, port


def _listening(process: Process, port: int) -> str:
    process.wait_until(lambda: accepts(port))
    return f"{HOST}:{port}"


def _direct(address: str) -> Client:
    return MongoClient(address, directConnection=True)


def _initiate(name: str, members: list[str]) -> None:
    """Forms a set in which only the first member votes, and so is sure to be its primary."""
    first, *others = ({"_id": index, "host": host} for index, host in enumerate(members))
    config = {
        "_id": name,
        "members": [first, *({**other, "votes": 0, "priority": 0} for other in others)],
        "settings": {"heartbeatIntervalMillis": 500, "electionTimeoutMillis": 1000},
    }
    with _direct(members[0]) as client:
        client.admin.command("replSetInitiate", config)
        wait_until(lambda: client.admin.command("hello")["isWritablePrimary"], "a primary")


def _let_all_vote(client: Client) -> None:
    config = client.admin.command("replSetGetConfig")["config"]
    del config["term"]
    # A busy machine must not cause an election. A step-down still hands over at once.
    config["settings"]["electionTimeoutMillis"] = 60_000
    # A reconfiguration may add only one voter.
    for member in config["members"][1:]:
        member.update(votes=1, priority=1)
        config["version"] += 1
        client.admin.command("replSetReconfig", config)
