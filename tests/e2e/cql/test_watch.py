"""The rules of `e2e/watch`, which stand here to share this folder's Cassandra."""

import pytest

from e2e.watch.watched import TABLES, Watched, rows


@pytest.fixture(scope="module")
def upstream(cassandra, direct):
    for table in TABLES:
        columns = "author text, n int, body text, PRIMARY KEY (author, n)"
        direct.execute(f"CREATE TABLE blog.{table} ({columns})")
        for row in rows():
            direct.execute(f"INSERT INTO blog.{table} (author, n, body) VALUES (%s, %s, %s)", row)
    return cassandra.upstream


class TestCql(Watched):
    def pattern(self, table):
        return {"cql": select(table)}

    @pytest.fixture
    def reader(self, connect):
        def reader(gateway):
            session = connect(gateway)
            prepared = {table: session.prepare(select(table)) for table in TABLES}
            return lambda table, author: session.execute(prepared[table], [author])

        return reader


def select(table):
    return f"SELECT * FROM blog.{table} WHERE author = ?"
