# The access map of a small blog. `cargo demo cql` enforces it.
#
# Each pattern is a statement, with ? where any value goes. Spacing, case, the select list, LIMIT
# and a literal in place of a ? do not matter. A read or write that matches none is denied as
# `unmapped`. Logins, USE, DESCRIBE, the drivers' own reads and DDL that only adds need no pattern.
version: 1

resources:
  # Reading all of a table is denied as `scan`, unless the map says why it is harmless.
  blog.sections:
    rules: { scan: "off" }
    reason: A handful of rows, read once at start-up.

patterns:
  # Posts are stored twice, once for each way in which they are read.

  publish-by-id:
    owner: publishing
    cql: INSERT INTO blog.posts_by_id
    # Any other level raises `weak-consistency`.
    consistency: [LOCAL_QUORUM]
    # An item past this size raises `large-item`. The default is 8 MiB.
    thresholds: { large-item: 256KB }

  publish-by-author:
    owner: publishing
    cql: INSERT INTO blog.posts_by_author
    consistency: [LOCAL_QUORUM]

  post:
    owner: reading
    cql: SELECT * FROM blog.posts_by_id WHERE id = ?
    budget: { p99: 50ms, rows: 1 }

  # `IN ?` stands for a list of any length. Past the threshold it raises `fan-out`.
  several-posts:
    owner: reading
    cql: SELECT * FROM blog.posts_by_id WHERE id IN ?
    thresholds: { fan-out: 20 }

  # `optional` relations may be left out: the first page has no `created_at`.
  posts-by-author:
    owner: reading
    cql: SELECT * FROM blog.posts_by_author WHERE author_id = ? AND created_at < ?
    optional: [created_at]
    budget: { p99: 50ms, rows: 20 }

  # An index is fine within one partition. Without it this raises `wrong-index`.
  posts-in-section:
    owner: reading
    cql: SELECT * FROM blog.posts_by_author WHERE author_id = ? AND section = ?
    index: posts_section

  # An update may make any of the listed changes, and no others. `SET *` would admit all.
  edit-post:
    owner: publishing
    cql: UPDATE blog.posts_by_id SET title = ?, body = ? WHERE id = ?

  # Appending raises `unbounded-array`: a popular post would grow without end.
  like-post:
    owner: reading
    cql: UPDATE blog.posts_by_id SET likes = likes + ? WHERE id = ?

  # Sections

  add-section:
    cql: INSERT INTO blog.sections

  sections:
    cql: SELECT * FROM blog.sections

  # Being mapped is no excuse: this asks every node, so it is denied as `scan`.
  section-front-page:
    owner: reading
    cql: SELECT * FROM blog.posts_by_author WHERE section = ?

  # `allow` is the excuse. It needs a reason, and `shapegate check` fails once it has expired.
  sitemap:
    owner: publishing
    cql: SELECT * FROM blog.posts_by_id WHERE token(id) > ?
    allow: [scan, unbounded-read]
    reason: Nightly job that walks the ring in pages.
    expires: 2030-12-31
