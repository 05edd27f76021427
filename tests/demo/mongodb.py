"""A small shop on pymongo. `examples/mongodb.yaml` is its access map."""

import hashlib
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from pymongo import MongoClient, WriteConcern
from pymongo.database import Database

from demo.account import section, step

Document = dict[str, Any]

CUSTOMERS = 500
PRODUCTS = 200
ORDERS = 3000
VISITS = 200
CATEGORIES = ["books", "games", "garden", "kitchen", "music"]
STATUSES = ["paid", "shipped", "delivered"]
OPENING_DAY = datetime(2026, 1, 1, tzinfo=UTC)


class Shop:
    def __init__(self, database: Database[Document]) -> None:
        self.customers = database.customers
        self.products = database.products
        self.orders = database.orders

    def stock(self) -> str:
        self.customers.create_index("email", unique=True)
        self.products.create_index([("category", 1), ("price", 1)])
        self.orders.create_index([("customerId", 1), ("createdAt", -1)])
        self.orders.create_index("createdAt")
        self.customers.insert_many(
            {"_id": n, "email": email(n), "passwordHash": password_hash(n), "city": f"City {n % 9}"}
            for n in range(CUSTOMERS)
        )
        self.products.insert_many(
            {"_id": f"SKU-{n}", "category": CATEGORIES[n % 5], "price": 5 + n % 60, "stock": 50}
            for n in range(PRODUCTS)
        )
        self.orders.insert_many(map(order, range(ORDERS)))
        return f"{CUSTOMERS} customers, {PRODUCTS} products, {ORDERS} orders"

    def log_in(self, address: object, hashed: object) -> list[Document]:
        """Takes its arguments straight from a JSON body, as careless applications do."""
        return list(self.customers.find({"email": address, "passwordHash": hashed}, limit=1))

    def browse(self, visit: int) -> list[Document]:
        wanted = {"category": CATEGORIES[visit % 5], "price": {"$lte": 20 + visit % 40}}
        return list(self.products.find(wanted).sort("price").limit(20))

    def check_out(self, visit: int) -> list[Document]:
        placed = order(ORDERS + visit)
        in_stock = {"_id": placed["sku"], "stock": {"$gte": 1}}
        self.products.update_one(in_stock, {"$inc": {"stock": -1}})
        self.orders.insert_one(placed)
        return [placed]

    def recent_orders(self, customer: int) -> list[Document]:
        wanted = {"customerId": customer, "status": {"$in": ["paid", "shipped"]}}
        return list(self.orders.find(wanted).sort("createdAt", -1).limit(10))

    def revenue(self) -> list[Document]:
        by_status = {"$group": {"_id": "$status", "total": {"$sum": "$total"}}}
        return list(self.orders.aggregate([by_status]))

    def track(self, parcel: int) -> list[Document]:
        return list(self.orders.find({"tracking": f"TRK-{parcel}"}, limit=1))

    def product(self, visit: int) -> list[Document]:
        """Every other visitor wants the same one."""
        return list(self.products.find({"_id": f"SKU-{visit % PRODUCTS if visit % 2 else 7}"}))

    def review(self) -> str:
        self.products.update_one({"_id": "SKU-7"}, {"$push": {"reviews": "Lovely."}})
        return "done"

    def orders_with_products(self, customer: int) -> list[Document]:
        join = {"from": "products", "localField": "sku", "foreignField": "_id", "as": "product"}
        return list(
            self.orders.aggregate([{"$match": {"customerId": customer}}, {"$lookup": join}])
        )

    def export(self, _: int) -> list[Document]:
        return list(self.orders.find({"createdAt": {"$gte": OPENING_DAY}}))

    def archive(self) -> str:
        old = {"createdAt": {"$lt": OPENING_DAY + timedelta(days=1)}}
        changed = self.orders.update_many(old, {"$set": {"archived": True}})
        return f"{changed.modified_count} documents"

    def order_hastily(self) -> str:
        self.orders.with_options(write_concern=WriteConcern(w=1)).insert_one(order(2 * ORDERS))
        return "done"


def email(customer: int) -> str:
    return f"customer{customer}@example.com"


def password_hash(customer: int) -> str:
    return hashlib.sha256(f"password {customer}".encode()).hexdigest()


def order(number: int) -> Document:
    return {
        "customerId": number % CUSTOMERS,
        "sku": f"SKU-{number % PRODUCTS}",
        "status": STATUSES[number % 3],
        "total": 5 + number % 60,
        "tracking": f"TRK-{number}",
        "createdAt": OPENING_DAY + timedelta(minutes=number),
    }


def visits(what: str, action: Callable[[int], list[Document]], times: int = VISITS) -> None:
    def repeat() -> str:
        documents = sum(len(action(visit)) for visit in range(times))
        return f"{documents} documents" + (f" in {times} visits" if times > 1 else "")

    step(what, repeat)


def main(address: str) -> None:
    shop = Shop(MongoClient[Document](address, w="majority").shop)

    section("An ordinary day")
    step("Create the indexes and stock the shop", shop.stock)
    visits("Log in", lambda n: shop.log_in(email(n), password_hash(n)))
    visits("Browse a category by price", shop.browse)
    visits("Reserve stock and place an order", shop.check_out)
    visits("List a customer's recent orders", shop.recent_orders)
    visits("Sum up revenue, a scan that the map allows", lambda _: shop.revenue(), times=1)

    section("Mistakes in the data model, which raise the warnings in the table below")
    step("Push a review into its product", shop.review)
    visits("Join a customer's orders to their products", shop.orders_with_products, times=1)
    visits("Export all orders in one read", shop.export, times=1)
    step("Archive a range of orders in one write", shop.archive)
    step("Place an order with w: 1", shop.order_hastily)
    visits("Open the page of a product that has gone viral", shop.product, times=4 * VISITS)

    section("Attacks and accidents")
    step('Log in with the password {"$ne": null}', lambda: shop.log_in(email(7), {"$ne": None}))
    script = {"$where": "this.total > 60"}
    step("Filter orders with JavaScript", lambda: shop.orders.find_one(script))
    step("Delete orders with an empty filter", lambda: shop.orders.delete_many({}))
    by_city = {"city": "City 3"}
    step("Find customers by city, which nobody mapped", lambda: shop.customers.find_one(by_city))

    section("A new feature ships without its index")
    visits("Track a parcel", shop.track)
    step("Create the index", lambda: shop.orders.create_index("tracking"))
    visits("Track a parcel", shop.track)


if __name__ == "__main__":
    main(sys.argv[1])
