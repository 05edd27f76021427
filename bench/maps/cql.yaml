# What the CQL workloads are held to. They append to `patterns`, so it comes last.
version: 1

patterns:
  post:
    cql: SELECT * FROM bench.posts WHERE author = ? AND id = ?
  posts-of-author:
    cql: SELECT * FROM bench.posts WHERE author = ?
  publish:
    cql: INSERT INTO bench.posts (author, id, title, body) VALUES (?, ?, ?, ?)
