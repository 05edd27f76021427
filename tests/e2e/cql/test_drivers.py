"""One scenario in every driver, on a cluster that sees no connection but the gateway's."""

import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from e2e.cql.connections import nodes_reached
from e2e.cql.drivers import PROGRAMS, running
from launcher.cql import PASSWORD, USER
from launcher.ports import HOST
from launcher.waiting import wait_until

ACCESS_MAP = """
version: 1
patterns:
  write: { cql: INSERT INTO blog.notes }
  by-author: { cql: "SELECT * FROM blog.notes WHERE author = ?" }
  everything: { cql: SELECT * FROM blog.notes }
"""

READ = "SELECT id FROM notes WHERE author = ?"


@pytest.fixture(params=PROGRAMS)
def program(request):
    return PROGRAMS[request.param]()


@pytest.mark.parametrize("flags", [(), ("--advertise", HOST)], ids=["per-node", "one-node"])
def test_the_scenario_passes_also_after_a_restart(ring, new_gateway, program, flags):
    gateway = new_gateway().serve(ring.upstream, *flags, access_map=ACCESS_MAP)
    nodes = {node.host for node in ring.nodes}
    author = uuid.uuid4().hex
    insert = f"INSERT INTO notes (author, id) VALUES ('{author}', ?)"
    with running(program, gateway) as step:
        hosts = set(step("hosts").split())
        assert len(hosts) == (1 if flags else 2)
        assert not hosts & nodes
        assert step("key", "notes") == "author"

        assert step("prepared", insert, "a") == "rows 0"
        assert step("batch", insert, "b", "c", "d", "e") == "rows 0"
        wait_until(lambda: step("prepared", READ, author) == "rows 5", "the rows")
        assert "denied by rule scan" in step("prepared", "SELECT * FROM notes")
        assert "rule allow-filtering" in step("plain", "SELECT * FROM notes ALLOW FILTERING")
        assert "denied by rule destructive" in step("plain", "TRUNCATE notes")
        assert "rule unmapped" in step("prepared", "DELETE FROM notes WHERE author = ?", author)
        literal = READ.replace("?", f"'{author}'")
        wait_until(lambda: step("plain", literal) == "rows 5", "the rows")

        wait_until(lambda: len(nodes_reached(ring, gateway)) >= len(hosts), "a pool for each host")
        metrics = gateway.metrics()
        assert metrics.requests(verdict="denied") == 4
        assert metrics.rows(pattern="write") == 5

        gateway.restart()
        wait_until(lambda: step("prepared", READ, author) == "rows 5", "the driver to return")
        assert not set(step("hosts").split()) & nodes
        assert nodes_reached(ring, gateway)


def test_cqlsh_describes_reads_and_is_denied(ring, new_gateway, tmp_path):
    gateway = new_gateway().serve(ring.upstream, access_map=ACCESS_MAP)
    script = """
        DESCRIBE TABLE blog.notes;
        USE blog;
        CONSISTENCY ALL;
        INSERT INTO notes (author, id) VALUES ('shell', 'typed');
        SELECT id FROM notes WHERE author = 'shell';
        SELECT * FROM system.peers;
        SELECT * FROM notes;
    """
    shell = subprocess.run(
        [
            *(Path(sys.executable).with_name("cqlsh"), HOST, str(gateway.port)),
            *("-u", USER, "-p", PASSWORD, "--connect-timeout=60", "--request-timeout=60"),
        ],
        input=script,
        env={"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "PRIMARY KEY (author, id)" in shell.stdout, shell.stderr
    assert "typed" in shell.stdout
    assert not any(f" {node.host} " in shell.stdout for node in ring.nodes)
    assert "denied by rule scan" in shell.stderr
    assert gateway.metrics().requests(verdict="denied") == 1
