# The map of the scene that the page and the dashboards are tested on.
version: 1

patterns:
  login:
    owner: identity
    mongodb: { find: shop.customers, filter: { email: <string>, passwordHash: <string> } }
    budget: { p99: 50ms, rows: 1 }
  recent-orders:
    owner: checkout
    mongodb: { find: shop.orders, filter: { customerId: <number> } }
    budget: { p99: 50ms, rows: 10 }
  track-parcel:
    owner: shipping
    mongodb: { find: shop.orders, filter: { tracking: <string> } }
  product-page:
    owner: catalogue
    mongodb: { find: shop.products, filter: { _id: <string> } }
  revenue-report:
    owner: finance
    mongodb: { aggregate: shop.orders, pipeline: [{ $count: orders }] }
    allow: [scan]
    reason: Runs once a night.
    expires: 2026-01-31
  load-cart:
    owner: checkout
    dynamodb: { GetItem: carts, key: { id: <string> } }
    budget: { p99: 100ms, rows: 1, bytes: 2KB, capacity_units: 1 }
  save-cart:
    owner: checkout
    dynamodb: { PutItem: carts }
