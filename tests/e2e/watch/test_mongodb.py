"""`hot-key` and `over-budget` on MongoDB, and the command that tests a suspected key."""

import json
import stat
from contextlib import ExitStack
from datetime import datetime
from signal import SIGTERM
from uuid import UUID

import pytest
from bson import ObjectId

from e2e.watch.watched import TABLES, Watched, breaches, hot_key, hot_keys, rows, shapegate
from launcher.waiting import wait_until

SECRET = {"SHAPEGATE_KEY_SECRET": "only-for-these-tests"}


@pytest.fixture(scope="module")
def upstream(mongod):
    with mongod.client() as client:
        for table in TABLES:
            fields = ["author", "n", "body"]
            client.blog[table].insert_many(dict(zip(fields, row, strict=True)) for row in rows())
            client.blog[table].create_index(["author", "n"])
    return mongod.upstream


@pytest.fixture
def connect(mongod, new_gateway):
    with ExitStack() as clients:
        yield (
            lambda gateway: (
                clients.enter_context(
                    mongod.client(gateway.address, uuidRepresentation="standard")
                ).blog
            )
        )


class TestMongodb(Watched):
    def pattern(self, table):
        return {"mongodb": {"find": f"blog.{table}", "filter": {"author": "<string>"}}}

    @pytest.fixture
    def reader(self, connect):
        def reader(gateway):
            blog = connect(gateway)
            return lambda table, author: list(blog[table].find({"author": author}))

        return reader

    def test_a_breach_is_recorded_and_reported_and_fails_the_check(
        self, upstream, new_gateway, mongod, tmp_path
    ):
        recording = tmp_path / "recording.json"
        access_map = self.map(budget={"rows": 5})
        gateway = new_gateway().serve(upstream, "--record", recording, access_map=access_map)
        with mongod.client(gateway.address) as client:
            list(client.blog.bad.find({"author": "prolific"}))
        gateway.stop(SIGTERM)

        report = json.loads(shapegate("report", "--from", recording, "--json").stdout)
        [bad] = [row for row in report["patterns"] if row["pattern"] == "bad"]
        assert bad["violations"] == {"over-budget": 1}
        check = shapegate("check", "--from", recording, "--map", gateway.map_file)
        assert check.returncode == 1
        assert b"over-budget" in check.stdout

    def test_the_rule_can_be_turned_off_for_a_resource(self, upstream, new_gateway, reader):
        excuse = "resources: { blog.good: { rules: { over-budget: 'off' } } }"
        gateway = new_gateway().serve(upstream, access_map=self.map(budget={"rows": 5}) + excuse)
        read = reader(gateway)
        for table in TABLES:
            read(table, "prolific")
        assert wait_until(lambda: breaches(gateway), "the breach") == {("bad", "rows")}


def test_one_value_that_leads_an_index_is_no_hot_key(upstream, new_gateway, connect):
    gateway = new_gateway().serve(upstream, env=SECRET)
    blog = connect(gateway)

    def send():
        for n in range(100):
            blog.good.find_one({"author": "prolific", "n": n})
            blog.bad.find_one({"n": 7, "author": "prolific"})
        return hot_keys(gateway)

    [hot] = wait_until(send, "a hot key")
    assert hot_key(hot.labels["key"], "prolific", "7", **SECRET).returncode == 0


def test_keys_of_any_type_can_be_tested_wherever_the_secret_is(upstream, new_gateway, connect):
    keys = {
        "-42": -42,
        "2.5": 2.5,
        "64b7f0c2a1d3e4f5a6b7c8d9": ObjectId("64b7f0c2a1d3e4f5a6b7c8d9"),
        "123E4567-e89b-12d3-a456-426614174000": UUID("123e4567-e89b-12d3-a456-426614174000"),
        "2026-01-31": datetime(2026, 1, 31),
        "AQID": b"\1\2\3",
    }
    gateway = new_gateway().serve(upstream)
    blog = connect(gateway)
    wanted = {f"k{n}": key for n, key in enumerate(keys.values())}
    blog.typed.create_index(list(wanted))

    def send():
        for _ in range(100):
            blog.typed.find_one(wanted)
        return hot_keys(gateway)

    secret = gateway.folder / "shapegate/key-secret"
    assert not secret.exists()
    hashed = wait_until(send, "a hot key")[0].labels["key"]
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600

    suspects = "\ufeffalice\r\n\r\n" + "\t".join(keys) + "\r\n"
    found = hot_key(
        hashed.upper(), stdin=suspects.encode(), SHAPEGATE_KEY_SECRET=secret.read_text()
    )
    assert found.stdout.decode() == "match: " + "\t".join(keys) + "\n"
    assert hot_key(hashed, *keys, **SECRET).stdout == b"no match\n"


@pytest.mark.parametrize(
    ("hashed", "env", "cause"),
    [
        ("alice", SECRET, b"16 hex digits"),
        ("0" * 16, {}, b"needs the gateway's secret"),
        ("0" * 16, {"SHAPEGATE_KEY_SECRET": "short"}, b"at least 16 characters"),
    ],
)
def test_a_test_that_cannot_be_made_says_why(hashed, env, cause, tmp_path):
    result = hot_key(hashed, "alice", XDG_STATE_HOME=tmp_path, **env)
    assert (result.returncode, result.stdout) == (2, b"")
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())
