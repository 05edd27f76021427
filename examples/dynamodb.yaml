# The access map of a single-table shop. `cargo demo` enforces it.
#
#   entity    PK              SK           GSI1PK           GSI1SK
#   customer  CUS#<id>        PROFILE      EMAIL#<address>  PROFILE
#   order     CUS#<id>        ORD#<id>     STATUS#<status>  <date>
#   product   PRO#<number>    DETAILS
#
# A pattern is an operation with its table, and <type> where a value goes. Each member of a batch
# or a transaction is matched alone. CreateTable, DescribeTable and the like need no pattern.
version: 1

# Tables are mapped one at a time. The others only warn, but their scans are denied already.
rules:
  unmapped: warn
resources:
  shop:
    rules: { unmapped: deny }
    thresholds: { fan-out: 50 }

# Partition key first. The keys tell whether PartiQL scans, and where the hot partitions are.
tables:
  shop:
    key: [PK, SK]
    indexes:
      GSI1: [GSI1PK, GSI1SK]

patterns:
  # Customers

  # Of what is put, only the key is matched. With a `condition`, a put that lacks it is unmapped.
  sign-up:
    owner: identity
    dynamodb:
      PutItem: shop
      key: { PK: "CUS#<string>", SK: PROFILE }
      condition: attribute_not_exists(PK)

  # Another operator or type in the filter, such as `passwordHash > :low`, is `operator-injection`.
  login:
    owner: identity
    dynamodb:
      Query: shop
      IndexName: GSI1
      key: { GSI1PK: "EMAIL#<string>" }
      filter: passwordHash = <string>
    budget: { rows: 1 }

  # Holes inside a key tell the entities of one table apart, so each has its own cost and p99.
  customer-profile:
    owner: identity
    dynamodb:
      GetItem: shop
      key: { PK: "CUS#<string>", SK: PROFILE }

  # Products

  add-product:
    owner: catalogue
    dynamodb:
      PutItem: shop
      key: { PK: "PRO#<number>", SK: DETAILS }

  # Also each key of a BatchGetItem.
  product-page:
    owner: catalogue
    dynamodb:
      GetItem: shop
      key: { PK: "PRO#<number>", SK: DETAILS }

  # `changes` lists what the update may do, and to which attributes. Without it, anything goes.
  take-stock:
    owner: checkout
    dynamodb:
      UpdateItem: shop
      key: { PK: "PRO#<number>", SK: DETAILS }
      condition: stock >= <number>
      changes: { SET: [stock] }

  # Orders

  place-order:
    owner: checkout
    dynamodb:
      PutItem: shop
      key: { PK: "CUS#<string>", SK: "ORD#<string>" }

  # A receipt is read just after its order is written, so a stale read raises `weak-consistency`.
  receipt:
    owner: checkout
    dynamodb:
      GetItem: shop
      key: { PK: "CUS#<string>", SK: "ORD#<string>" }
    consistency: [ConsistentRead]

  # Limit, projection and the page are no part of a pattern. A budget is an average per request.
  customer-orders:
    owner: orders
    dynamodb:
      Query: shop
      key: { PK: "CUS#<string>", SK: { begins_with: "ORD#" } }
    budget: { capacity_units: 2 }

  # `optional` conditions may be left out.
  orders-by-status:
    owner: fulfilment
    dynamodb:
      Query: shop
      IndexName: GSI1
      key: { GSI1PK: "STATUS#<string>", GSI1SK: { ">=": <string> } }
    optional: [GSI1SK]
    budget: { rows: 25 }

  # Appending to `history` with list_append raises `unbounded-array`.
  ship-order:
    owner: fulfilment
    dynamodb:
      UpdateItem: shop
      key: { PK: "CUS#<string>", SK: "ORD#<string>" }
      changes: { SET: [GSI1PK, history], REMOVE: <any> }

  # In PartiQL, ? is any value. <string> and 'ORD#<string>' work here too.
  order-for-support:
    owner: support
    dynamodb:
      statement: SELECT * FROM shop WHERE PK = ? AND SK = ?

  # Jobs

  # Opening the table's stream. Each GetRecords that follows counts to this pattern.
  search-indexer:
    owner: catalogue
    dynamodb: { GetShardIterator: "arn:aws:dynamodb:*:table/shop" }

  # Being mapped does not excuse a scan. `allow` does, with a reason.
  revenue-report:
    owner: finance
    dynamodb:
      Scan: shop
      filter: begins_with(SK, 'ORD#')
    allow: [scan]
    reason: Runs once a night, until the report reads from an export.
