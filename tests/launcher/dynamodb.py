"""dynoxide, which is the DynamoDB engine, and moto, which checks signatures."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config

from launcher.cache import ROOT, Command, run
from launcher.ports import HOST, accepts, free_port
from launcher.process import Process

REGION = "us-east-1"


@dataclass(frozen=True)
class Key:
    id: str = "test"
    secret: str = "only-for-tests"

    def environment(self) -> dict[str, str]:
        """Gives an SDK this key, and keeps it from the machine's own and from looking for any."""
        return {
            "AWS_ACCESS_KEY_ID": self.id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@dataclass(frozen=True)
class Endpoint:
    """A running server, or a gateway in front of one, as an application sees it."""

    address: str
    key: Key = Key()
    process: Process | None = None

    @property
    def upstream(self) -> str:
        """What `shapegate serve` takes."""
        return f"dynamodb+{self.url}"

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def client(self, service: str = "dynamodb", **settings: Any) -> Any:
        """A boto3 client, which makes one attempt unless `settings` say otherwise."""
        defaults = {"retries": {"total_max_attempts": 1}, "proxies": {}}
        return boto3.client(
            service,
            endpoint_url=self.url,
            region_name=REGION,
            aws_access_key_id=self.key.id,
            aws_secret_access_key=self.key.secret,
            config=Config(**defaults | settings),
        )


@contextmanager
def dynoxide(*flags: str | Path) -> Iterator[Endpoint]:
    """An empty database. It takes any signature."""
    binary = os.environ.get("DYNOXIDE_BINARY")
    if binary is None:
        run(["cargo", "build", "--bin", "dynoxide"], cwd=ROOT)
    with _server("dynoxide", [binary or ROOT / "target/debug/dynoxide", *flags]) as endpoint:
        yield endpoint


@contextmanager
def moto() -> Iterator[Endpoint]:
    """An empty database that takes only right signatures, by the key of its endpoint."""
    command = [sys.executable, "-m", "moto.server", "--host", HOST]
    # The three calls below, which make the key, are the only ones that go unchecked.
    with _server("moto", command, {"INITIAL_NO_AUTH_ACTION_COUNT": "3"}) as endpoint:
        iam = endpoint.client("iam")
        statement = {"Effect": "Allow", "Action": "*", "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        iam.create_user(UserName="app")
        iam.put_user_policy(UserName="app", PolicyName="all", PolicyDocument=policy)
        key = iam.create_access_key(UserName="app")["AccessKey"]
        yield Endpoint(endpoint.address, Key(key["AccessKeyId"], key["SecretAccessKey"]))


@contextmanager
def _server(
    name: str, command: Command, env: Mapping[str, str] | None = None
) -> Iterator[Endpoint]:
    port = free_port()
    env = {**Key().environment(), **(env or {})}
    with (
        tempfile.TemporaryDirectory(prefix=f"{name}-") as folder,
        Process([*command, "--port", str(port)], Path(folder) / name, env) as process,
    ):
        process.wait_until(lambda: accepts(port))
        yield Endpoint(f"{HOST}:{port}", process=process)
