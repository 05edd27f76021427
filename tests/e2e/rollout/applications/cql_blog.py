"""A blog on the Python driver: its object mapper, prepared statements and plain ones."""

import random
import uuid

from cassandra.cqlengine import columns, connection, models
from cassandra.query import BatchStatement, SimpleStatement, dict_factory

SCHEMA = [
    "CREATE KEYSPACE IF NOT EXISTS blog"
    " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TABLE IF NOT EXISTS blog.authors"
    " (id uuid PRIMARY KEY, name text, city text, interests set<text>)",
    "CREATE TABLE IF NOT EXISTS blog.logins (email text PRIMARY KEY, author_id uuid)",
    "CREATE TABLE IF NOT EXISTS blog.posts"
    " (author_id uuid, day int, title text, draft boolean, PRIMARY KEY (author_id, day))",
    "CREATE TABLE IF NOT EXISTS blog.views (author_id uuid PRIMARY KEY, total counter)",
]


class Author(models.Model):
    __keyspace__, __table_name__ = "blog", "authors"
    id = columns.UUID(primary_key=True, default=uuid.uuid4)
    name = columns.Text()
    city = columns.Text()
    interests = columns.Set(columns.Text)


def use(session, seed):
    session.set_keyspace("blog")
    session.cluster.profile_manager.default.row_factory = dict_factory
    connection.register_connection(f"blog{seed}", session=session, default=True)
    authors = [Author.create(name=f"author {seed}.{n}").id for n in range(3)]
    edit_authors(authors, random.Random(seed))

    claim = session.prepare("INSERT INTO logins (email, author_id) VALUES (?, ?) IF NOT EXISTS")
    claims = [session.execute(claim, [f"{seed}@example.com", author]) for author in authors]
    assert [result.one()["[applied]"] for result in claims] == [True, False, False]

    publish = session.prepare("INSERT INTO posts (author_id, day, title) VALUES (?, ?, ?)")
    for author in authors:
        batch = BatchStatement()
        batch.add_all([publish] * 10, [(author, day, "title") for day in range(10)])
        session.execute(batch)
    read(session, authors)

    count = session.prepare("UPDATE views SET total = total + 1 WHERE author_id = ?")
    session.execute(count, authors[:1])
    trim = session.prepare("DELETE FROM posts WHERE author_id = ? AND day < ?")
    session.execute(trim, [authors[0], 3])
    Author.get(id=authors[2]).delete()


def edit_authors(authors, chance):
    for _ in range(40):
        author = Author.get(id=chance.choice(authors))
        author.name = chance.choice([author.name, "Ann", "Bob"])
        author.city = chance.choice([author.city, None, "Oslo"])
        author.interests ^= {chance.choice("abc")}
        author.save()


def read(session, authors):
    since = "SELECT * FROM posts WHERE author_id = ? AND day >= ? ORDER BY day DESC LIMIT 5"
    assert len(list(session.execute(session.prepare(since), [authors[0], 2]))) == 5
    several = session.prepare("SELECT name FROM authors WHERE id IN ?")
    assert len(list(session.execute(several, [authors]))) == 3
    paged = SimpleStatement("select day from posts where author_id = %s", fetch_size=3)
    assert len(list(session.execute(paged, authors[:1]))) == 10
    drafts = session.prepare("SELECT title FROM posts WHERE draft = ? ALLOW FILTERING")
    assert list(session.execute(drafts, [True])) == []
