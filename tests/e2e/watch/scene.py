"""A shop in mid roll-out, with many things wrong: MongoDB observed, DynamoDB enforced."""

import itertools
from contextlib import suppress
from pathlib import Path

from botocore.exceptions import ClientError

from launcher.dynamodb import Endpoint
from launcher.ports import HOST, free_port

ACCESS_MAP = str(Path(__file__).with_name("shop.yaml"))
MARKER = "marker-value"


def stock(mongod, dynoxide):
    with mongod.client() as client:
        shop = client.shop
        shop.customers.insert_one({"email": MARKER, "passwordHash": MARKER})
        shop.customers.create_index("email")
        shop.orders.insert_many({"customerId": n % 100, "tracking": f"T{n}"} for n in range(3000))
        shop.orders.create_index("customerId")
        shop.products.insert_many({"_id": f"SKU-{n}", "brand": n % 10} for n in range(100))
        shop.products.create_index("brand")
    dynoxide.client().create_table(
        TableName="carts",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )


class Scene:
    def __init__(self, gateway, mongod, dynoxide):
        carts = f"{HOST}:{free_port()}"
        upstreams = [
            {
                "name": "shop-db",
                "upstream": mongod.upstream,
                "mode": "observe",
                "listen": gateway.address,
                "map": ACCESS_MAP,
                "mongodb": {"sample_cost": "10%"},
            },
            {
                "name": "cart-db",
                "upstream": dynoxide.upstream,
                "mode": "enforce",
                "listen": carts,
                "map": ACCESS_MAP,
            },
        ]
        config = {"version": 1, "admin": gateway.admin, "upstreams": upstreams}
        self.gateway = gateway.serve_config(config)
        self.mongo = mongod.client(gateway.address)
        self.dynamo = Endpoint(carts).client()
        self._visits = itertools.count()

    def visit(self):
        n, shop = next(self._visits), self.mongo.shop
        shop.customers.find_one({"email": MARKER, "passwordHash": MARKER})
        list(shop.orders.find({"customerId": n % 100}))
        for page in range(20):
            shop.products.find_one({"_id": f"SKU-{(n + page) % 100}" if page % 4 else MARKER})
        cart = {"id": {"S": f"cart-{n}"}}
        self.dynamo.put_item(TableName="carts", Item=cart | {"note": {"S": MARKER}})
        self.dynamo.get_item(TableName="carts", Key=cart)
        self.dynamo.get_item(TableName="carts", Key=cart, ReturnConsumedCapacity="TOTAL")

        shop.orders.find_one({"tracking": MARKER})
        list(shop.products.find({"brand": n % 10}))
        if n % 5 == 0:
            shop.customers.find_one({"email": MARKER, "passwordHash": {"$ne": None}})
            with suppress(ClientError):
                self.dynamo.get_item(TableName="carts", Key={"id": {"S": ""}})

    def raise_alarms(self):
        def is_alarming():
            self.visit()
            text = self.gateway.get("/metrics")
            return "shapegate_hot_key_share" in text and "shapegate_over_budget" in text

        self.gateway.process.wait_until(is_alarming)
