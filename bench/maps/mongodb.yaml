# What the MongoDB workloads are held to. They append to `patterns`, so it comes last.
version: 1

resources:
  bench.loose_*: { rules: { unmapped: warn }, reason: New shapes are probed and forwarded. }

patterns:
  user-by-email:
    mongodb: { find: bench.users, filter: { email: <string> } }
  users-of-team:
    mongodb: { find: bench.users, filter: { team: <number> } }
  users-by-id:
    mongodb: { find: bench.users, filter: { _id: { $in: [<number>] } } }
  first-blobs:
    mongodb: { find: bench.blobs, filter: { _id: { $lt: <number> } } }
  log-events:
    mongodb: { insert: bench.events }
