"""Each mistake in a data model raises its rule, and its well-made twin raises none."""

import uuid

import pytest
from cassandra import ConsistencyLevel
from cassandra.query import UNSET_VALUE, BatchStatement, BatchType, SimpleStatement

from e2e.cql.cases import await_index
from e2e.cql.denials import denied

ACCESS_MAP = """
version: 1
thresholds: { large-item: 100KB }
patterns:
  feed: { cql: "SELECT * FROM model.feed WHERE owner = ? AND n > ?", optional: [n] }
  feeds: { cql: "SELECT * FROM model.feed WHERE owner IN ?" }
  by-topic: { cql: "SELECT * FROM model.feed WHERE owner = ? AND topic = ?", index: feed_topic }
  by-mood: { cql: "SELECT * FROM model.feed WHERE owner = ? AND mood = ?", index: feed_topic }
  entry:
    cql: SELECT * FROM model.feed WHERE owner = ? AND n = ?
    consistency: [LOCAL_QUORUM, QUORUM]
  post: { cql: INSERT INTO model.feed }
  tag: { cql: "UPDATE model.feed SET * WHERE owner = ? AND n = ?" }
  count: { cql: "UPDATE model.views SET hits = hits + ? WHERE page = ?" }
"""

FEED = "SELECT n FROM model.feed WHERE owner = ?"
POST = "INSERT INTO model.feed (owner, n, body) VALUES (?, ?, ?)"


@pytest.fixture(scope="module", autouse=True)
def model(direct):
    """The feed `long` has 1,100 rows. `emptied` had as many, and all were deleted one by one."""
    replication = {"class": "SimpleStrategy", "replication_factor": 1}
    direct.execute(f"CREATE KEYSPACE model WITH replication = {replication}")
    direct.execute(
        "CREATE TABLE model.feed (owner text, n int, body text, topic text, mood text,"
        " tags set<text>, PRIMARY KEY (owner, n))"
    )
    direct.execute("CREATE TABLE model.views (page text PRIMARY KEY, hits counter)")
    for column in ("topic", "mood"):
        direct.execute(f"CREATE INDEX feed_{column} ON model.feed ({column})")
    post = direct.prepare(POST)
    delete = direct.prepare("DELETE FROM model.feed WHERE owner = ? AND n = ?")
    for owner in ("long", "emptied"):
        direct.execute(batch(post, [(owner, n, "") for n in range(1100)]))
    direct.execute(batch(delete, [("emptied", n) for n in range(1100)]))
    for column in ("topic", "mood"):
        await_index(direct, f"SELECT n FROM model.feed WHERE {column} = ''")


def batch(statement, members, kind=BatchType.LOGGED):
    batch = BatchStatement(kind)
    for values in members:
        batch.add(statement, values)
    return batch


@pytest.fixture
def raised(gateway, session):
    """Runs a statement to its last page, and returns the rules that this raised."""

    def counts():
        samples = gateway.metrics().samples("shapegate_violations_total")
        return {
            (sample.labels["rule"], sample.labels["pattern"]): sample.value for sample in samples
        }

    def raised(statement, *values, **settings):
        before = counts()
        if isinstance(statement, str):
            statement = session.prepare(statement).bind(values)
        for name, value in settings.items():
            setattr(statement, name, value)
        session.execute(statement).all()
        return {key[0] for key, count in counts().items() if count > before.get(key, 0)}

    return raised


def test_inline_literals(raised):
    assert raised(SimpleStatement(FEED.replace("?", "'ann'"))) == {"inline-literals"}
    assert raised(f"{FEED} LIMIT 10", "ann") == set()


def test_unbounded_read_counts_rows_across_pages(raised):
    assert raised(FEED, "long") == {"unbounded-read"}
    assert raised(FEED, "long", fetch_size=300) == {"unbounded-read"}
    assert raised(f"{FEED} LIMIT ?", "long", UNSET_VALUE) == {"unbounded-read"}
    assert raised(f"{FEED} LIMIT ?", "long", 1100) == set()
    assert raised(FEED, "ann") == set()


def test_unbounded_read_as_a_denial_spares_one_row(serve, connect):
    rules = "{version: 1, rules: {unbounded-read: deny, unmapped: 'off'}}"
    session = connect(serve(access_map=rules))
    assert session.execute(session.prepare(f"{FEED} AND n = ?"), ["long", 1]).one()
    with denied("unbounded-read"):
        session.execute(session.prepare(FEED), ["ann"])


def test_unbounded_array(raised):
    row = "WHERE owner = ? AND n = ?"
    assert raised(f"UPDATE model.feed SET tags = tags + ? {row}", {"a"}, "ann", 1) == {
        "unbounded-array"
    }
    assert raised(f"UPDATE model.feed SET tags = ? {row}", {"a"}, "ann", 1) == set()
    assert raised("UPDATE model.views SET hits = hits + ? WHERE page = ?", 1, "/") == set()


def test_large_item(raised):
    assert raised(POST, "bob", 1, "x" * 200_000) == {"large-item"}
    assert raised(POST, "bob", 1, "x" * 50_000) == set()


def test_fan_out(raised, session):
    feeds = "SELECT n FROM model.feed WHERE owner IN ?"
    assert raised(feeds, [str(n) for n in range(101)]) == {"fan-out"}
    assert raised(feeds, [str(n) for n in range(100)]) == set()

    post, across = session.prepare(POST), [("cat", 1, ""), ("dan", 1, "")]
    assert raised(batch(post, across)) == {"fan-out"}
    assert raised(batch(post, across, BatchType.UNLOGGED)) == set()
    assert raised(batch(post, [("cat", n, "") for n in range(200)])) == set()
    assert raised(f"BEGIN BATCH {POST} {POST} APPLY BATCH", *across[0], *across[1]) == {"fan-out"}


def test_weak_consistency(raised):
    entry = f"{FEED} AND n = ?"
    assert raised(entry, "ann", 1, consistency_level=ConsistencyLevel.ONE) == {"weak-consistency"}
    assert raised(entry, "ann", 1, consistency_level=ConsistencyLevel.QUORUM) == set()
    assert raised(POST, "ann", 1, "", consistency_level=ConsistencyLevel.ANY) == {
        "weak-consistency"
    }


def test_wrong_index(raised):
    assert raised(f"{FEED} AND mood = ?", "ann", "calm") == {"wrong-index"}
    assert raised(f"{FEED} AND topic = ?", "ann", "cats") == set()


def test_tombstones_come_from_real_deletes_and_large_batches(raised, session):
    assert raised(f"{FEED} LIMIT 10", "emptied") == {"tombstones"}
    assert raised(f"{FEED} AND n > ? LIMIT 10", "emptied", 1000) == set()
    heavy = [(owner, 1, "x" * 4000) for owner in ("eve", "fay")]
    assert raised(batch(session.prepare(POST), heavy, BatchType.UNLOGGED)) == {"tombstones"}


def test_the_cost_of_a_pattern(gateway, session):
    owner = uuid.uuid4().hex
    session.execute(batch(session.prepare(POST), [(owner, n, "x" * 100) for n in range(25)]))
    session.execute(session.prepare(f"{POST} IF NOT EXISTS"), [owner, 0, ""])
    read = session.prepare("SELECT body FROM model.feed WHERE owner IN ?").bind([[owner, "nobody"]])
    read.fetch_size = 10
    assert len(session.execute(read).all()) == 25

    metrics = gateway.metrics()
    assert metrics.rows(pattern="post") == 25
    assert metrics.rows(pattern="feeds") == 25
    assert metrics.requests(pattern="feeds", engine="cql") == 3
    assert metrics.total("shapegate_later_pages_total", pattern="feeds") == 2
    assert metrics.total("shapegate_keys_total", pattern="feeds") == 3 * 2
    assert metrics.total("shapegate_request_duration_seconds_count", pattern="feeds") == 3
    assert 2500 < metrics.total("shapegate_bytes_total", pattern="feeds") < 4000
    assert owner not in metrics.text + gateway.process.stderr()
