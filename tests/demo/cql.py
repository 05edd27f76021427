"""A small blog on the Python driver. `examples/cql.yaml` is its access map."""

import functools
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from cassandra import ConsistencyLevel, Unauthorized
from cassandra.cluster import Session
from cassandra.query import BatchStatement

from demo.account import section, step
from launcher.cql import connect

Rows = list[Any]

AUTHORS = 20
POSTS = 200
VISITS = 200
SECTIONS = ["cooking", "music", "travel"]
FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)

SCHEMA = [
    "CREATE KEYSPACE blog WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "USE blog",
    "CREATE TABLE sections (name text PRIMARY KEY)",
    "CREATE TABLE posts_by_id (id int PRIMARY KEY, title text, body text, likes set<int>)",
    """CREATE TABLE posts_by_author (
        author_id int, created_at timestamp, id int, title text, section text,
        PRIMARY KEY (author_id, created_at)) WITH CLUSTERING ORDER BY (created_at DESC)""",
    "CREATE INDEX posts_section ON posts_by_author (section) USING 'sai'",
]

BY_ID = "INSERT INTO posts_by_id (id, title, body) VALUES (?, ?, ?)"
BY_AUTHOR = """INSERT INTO posts_by_author (author_id, created_at, id, title, section)
    VALUES (?, ?, ?, ?, ?)"""


class Blog:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.prepare = functools.cache(session.prepare)

    def run(self, text: str, *values: object, level: int = ConsistencyLevel.LOCAL_QUORUM) -> Rows:
        statement = self.prepare(text).bind(values)
        statement.consistency_level = level
        return list(self.session.execute(statement))

    def set_up(self) -> str:
        for statement in SCHEMA:
            self.session.execute(statement)
        for name in SECTIONS:
            self.run("INSERT INTO sections (name) VALUES (?)", name)
        for post in range(POSTS):
            written = FIRST_DAY + timedelta(hours=post)
            self.run(BY_ID, post, f"Post {post}", "Lorem ipsum. " * 40)
            self.run(BY_AUTHOR, post % AUTHORS, written, post, f"Post {post}", SECTIONS[post % 3])
        return f"{POSTS} posts by {AUTHORS} authors"

    def post(self, visit: int) -> Rows:
        return self.run("SELECT title, body FROM posts_by_id WHERE id = ?", visit % POSTS)

    def latest(self, visit: int) -> Rows:
        text = "SELECT id, title FROM posts_by_author WHERE author_id = ? LIMIT 5"
        return self.run(text, visit % AUTHORS)

    def in_section(self, visit: int) -> Rows:
        text = "SELECT id, title FROM posts_by_author WHERE author_id = ? AND section = ? LIMIT 3"
        return self.run(text, visit % AUTHORS, SECTIONS[visit % 3])

    def go_viral(self) -> int:
        return sum(len(self.post(7)) for _ in range(4 * VISITS))

    def import_posts(self) -> Rows:
        batch = BatchStatement(consistency_level=ConsistencyLevel.LOCAL_QUORUM)
        for post in range(POSTS, POSTS + 10):
            batch.add(self.prepare(BY_ID), [post, "Imported", ""])
        return list(self.session.execute(batch))


def visits(what: str, action: Callable[[int], Rows]) -> None:
    step(what, lambda: f"{sum(len(action(n)) for n in range(VISITS))} rows in {VISITS} visits")


def once(what: str, action: Callable[..., Rows], *arguments: object, **options: int) -> None:
    def count() -> str:
        try:
            rows = list(action(*arguments, **options))
        except Unauthorized as error:
            # The driver puts the server's words in quotes.
            raise PermissionError(str(error).removesuffix('"')) from error
        return f"{len(rows)} rows" if len(rows) > 1 else "done"

    step(what, count)


def main(session: Session) -> None:
    blog = Blog(session)
    run = blog.run

    section("An ordinary day")
    step("Create the tables and publish", blog.set_up)
    once("List the sections, a table that may be read whole", run, "SELECT name FROM sections")
    visits("Read a post", blog.post)
    visits("List an author's latest posts", blog.latest)
    visits("List an author's posts in a section", blog.in_section)
    once("Edit a post", run, "UPDATE posts_by_id SET title = ? WHERE id = ?", "Revised", 7)
    walk = "SELECT id FROM posts_by_id WHERE token(id) > ?"
    once("Build the sitemap, a scan that the map allows", run, walk, -(2**63))

    section("Attacks and accidents")
    search = "SELECT id FROM posts_by_id WHERE title = ? ALLOW FILTERING"
    once("Search titles with ALLOW FILTERING", run, search, "Revised")
    by_section = "SELECT id FROM posts_by_author WHERE section = ?"
    once("List a section through the index alone", run, by_section, "music")
    once("Delete a post, which nobody mapped", run, "DELETE FROM posts_by_id WHERE id = ?", 7)
    once("Truncate the posts", session.execute, "TRUNCATE posts_by_id")

    section("Mistakes in the model, which only warn")
    pasted = "SELECT title FROM posts_by_id WHERE id = 7"
    once("Paste an id into the statement", session.execute, pasted)
    once("Fetch 50 posts at once", run, "SELECT title FROM posts_by_id WHERE id IN ?", range(50))
    once("Import 10 posts in one logged batch", blog.import_posts)
    once("Like a post", run, "UPDATE posts_by_id SET likes = likes + ? WHERE id = ?", {1}, 7)
    once("Publish a post with its pictures inside", run, BY_ID, 300, "Album", "x" * 300_000)
    once("Publish at consistency ONE", run, BY_ID, 301, "Hasty", "", level=ConsistencyLevel.ONE)
    step("Read one post that has gone viral", lambda: f"{blog.go_viral()} times")


if __name__ == "__main__":
    host, port = sys.argv[1].split(":")
    with connect(host, int(port), protocol_version=5) as connected:
        main(connected)
