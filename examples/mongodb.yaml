# The access map of a small shop. `cargo demo mongodb` enforces it.
#
# Each pattern is a query in MongoDB's own notation, with <type> where a value goes. A read or
# write that matches none is denied as `unmapped`. Handshakes, logins, cursors, commits and
# `createIndexes` need no pattern.
version: 1

patterns:
  # Customers

  sign-up:
    owner: identity
    mongodb: { insert: shop.customers }

  # <string> means a plain string: {"$ne": null} in its place is denied as `operator-injection`.
  login:
    owner: identity
    mongodb:
      find: shop.customers
      filter: { email: <string>, passwordHash: <string> }
    budget: { p99: 25ms, rows: 1 }

  # Products

  add-product:
    owner: catalogue
    mongodb: { insert: shop.products }

  # Field order, projection, skip and limit are no part of a pattern. `optional` predicates may be
  # left out, and `index` raises `wrong-index` when the server chooses another.
  browse-category:
    owner: catalogue
    mongodb:
      find: shop.products
      filter: { category: <string>, price: { $lte: <number> } }
      sort: { price: 1 }
    optional: [price]
    index: category_1_price_1

  # A product with more than this share of the visits raises `hot-key`. The default is 10%.
  product-page:
    owner: catalogue
    mongodb:
      find: shop.products
      filter: { _id: <string> }
    thresholds: { hot-key: 25% }

  # A $push without $slice raises `unbounded-array`.
  add-review:
    owner: catalogue
    mongodb:
      update: shop.products
      filter: { _id: <string> }
      changes: { $push: [reviews] }

  # `changes` lists the operators and fields that the update may use. Without it, any are allowed.
  reserve-stock:
    owner: checkout
    mongodb:
      update: shop.products
      filter: { _id: <string>, stock: { $gte: <number> } }
      changes: { $inc: [stock] }

  # Orders

  # Any other write concern raises `weak-consistency`.
  place-order:
    owner: checkout
    mongodb: { insert: shop.orders }
    consistency: [majority]

  recent-orders:
    owner: checkout
    mongodb:
      find: shop.orders
      filter: { customerId: <number>, status: { $in: [<string>] } }
      sort: { createdAt: -1 }
    optional: [status]
    budget: { p99: 25ms, rows: 10 }

  # Each $lookup raises `join`.
  order-history:
    owner: checkout
    mongodb:
      aggregate: shop.orders
      pipeline:
        - $match: { customerId: <number> }
        - $lookup: { from: products, localField: sku, foreignField: _id, as: product }

  # Without a limit this raises `unbounded-read`, and past its budget `over-budget`.
  export-orders:
    owner: finance
    mongodb:
      find: shop.orders
      filter: { createdAt: { $gte: <date> } }
    budget: { rows: 500 }

  # As an updateMany this raises `mass-write`, since a range bounds it and no key does.
  archive-orders:
    owner: finance
    mongodb:
      update: shop.orders
      filter: { createdAt: { $lt: <date> } }
      changes: { $set: [archived] }

  # Being mapped is no excuse: this is denied as `scan` for as long as `tracking` has no index.
  track-parcel:
    owner: shipping
    mongodb:
      find: shop.orders
      filter: { tracking: <string> }

  # An exception needs a reason. Add `expires: YYYY-MM-DD` to be reminded of one.
  revenue-report:
    owner: finance
    mongodb:
      aggregate: shop.orders
      pipeline: [{ $group: { _id: $status, total: { $sum: $total } } }]
    allow: [scan]
    reason: Runs once a night.
