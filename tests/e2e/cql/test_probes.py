"""Keys are asked of the server, shared, and forgotten when the schema changes."""

import struct

import pytest
from cassandra import Unauthorized

from e2e.cql import wire
from e2e.cql.denials import denied

READ = "SELECT * FROM blog.posts WHERE author = 'ann'"


def probes(gateway):
    return gateway.metrics().total("shapegate_probes_total")


def test_one_probe_serves_every_connection_and_shape_of_a_table(gateway, dial):
    connections = [dial(gateway).log_in() for _ in range(4)]
    for raw in connections:
        raw.send(raw.query(READ), raw.query(f"{READ} AND id = 1", stream=1))
    assert {raw.receive().verdict for raw in connections * 2} == {"allow"}
    assert probes(gateway) == 1


def test_what_is_denied_anyway_is_not_probed(gateway, raw):
    assert raw.ask(raw.query(f"{READ} ALLOW FILTERING")).verdict == "allow-filtering"
    assert probes(gateway) == 0


def test_a_missing_table_gets_the_servers_error_and_is_not_remembered(raw, direct):
    read = raw.query("SELECT * FROM blog.late WHERE b = 1")
    assert raw.ask(read).code == wire.INVALID
    direct.execute("CREATE TABLE blog.late (a int PRIMARY KEY, b int)")
    assert raw.ask(read).verdict == "scan"


def test_ddl_that_passes_through_is_followed_at_once(serve, dial):
    raw = dial(serve(access_map="{version: 1, rules: {unmapped: warn}}")).log_in()
    read = raw.query("SELECT * FROM blog.renamed WHERE a = 1")
    raw.ask(raw.query("CREATE TABLE blog.renamed (a int PRIMARY KEY, v int)"))
    assert raw.ask(read).verdict == "allow"
    raw.ask(raw.query("ALTER TABLE blog.renamed RENAME a TO b"))
    raw.ask(raw.query("ALTER TABLE blog.renamed ADD a int"))
    assert raw.ask(read).verdict == "scan"


def test_ddl_behind_the_gateway_is_followed_by_its_event(raw, direct):
    read = raw.query("SELECT * FROM blog.moved WHERE a = 1")
    direct.execute("CREATE TABLE blog.moved (a int PRIMARY KEY, v int)")
    assert raw.ask(read).verdict == "allow"
    raw.ask(raw.envelope(wire.REGISTER, struct.pack(">H", 1) + wire.short_bytes("SCHEMA_CHANGE")))
    direct.execute("ALTER TABLE blog.moved RENAME a TO b")
    assert raw.receive().opcode == wire.EVENT
    assert raw.ask(read).verdict == "scan"


def test_a_view_is_judged_by_its_own_key(session):
    session.execute("CREATE TABLE blog.tagged (id int PRIMARY KEY, tag text)")
    session.execute(
        "CREATE MATERIALIZED VIEW blog.by_tag AS SELECT * FROM blog.tagged"
        " WHERE tag IS NOT NULL AND id IS NOT NULL PRIMARY KEY (tag, id)"
    )
    assert session.execute("SELECT * FROM blog.by_tag WHERE tag = 'x'").all() == []
    with denied("scan"):
        session.execute("SELECT * FROM blog.by_tag WHERE id = 1")


def test_only_the_drivers_own_system_tables_are_free(serve, dial):
    raw = dial(serve(access_map="version: 1")).log_in()
    verdicts = {
        "SELECT * FROM system_schema.columns": "allow",
        "DESCRIBE KEYSPACES": "allow",
        "SELECT * FROM system_auth.roles": "unmapped",
        "SELECT * FROM system.batches": "unmapped",
        "DELETE FROM system.local WHERE key = 'local'": "unmapped",
        "CREATE ROLE intruder": "unmapped",
        "ALTER TABLE blog.scratch DROP v": "destructive",
        "DROP INDEX blog.users_email_idx": "destructive",
        "CREATE FUNCTION blog.f() CALLED ON NULL INPUT RETURNS int LANGUAGE javascript AS '1'": (
            "server-js"
        ),
    }
    assert {text: raw.ask(raw.query(text)).verdict for text in verdicts} == verdicts


def test_a_role_with_one_grant_is_probed_for_and_keeps_its_limits(gateway, connect, direct):
    direct.execute("CREATE ROLE reader WITH LOGIN = true AND PASSWORD = 'only-for-tests'")
    direct.execute("GRANT SELECT ON blog.posts TO reader")
    session = connect(gateway, user="reader")
    assert session.execute(READ).one()
    refusal = session.execute_async("SELECT * FROM blog.scratch WHERE id = 1")
    with pytest.raises(Unauthorized, match="no SELECT permission"):
        refusal.result()
