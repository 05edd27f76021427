//! The DynamoDB part: a single-table shop, on the embedded engine. It needs nothing but Rust.

mod client;
mod requests;

use std::net::SocketAddr;

use anyhow::Result;
use serde_json::json;

use crate::Part;
use crate::account::Account;
use client::Client;
use requests::*;

const VISITS: usize = 100;

pub struct Shop(SocketAddr);

impl Shop {
    pub fn start() -> Result<Self> {
        shapegate_tests::start_dynoxide(0).map(Self)
    }
}

impl Part for Shop {
    fn title(&self) -> &'static str {
        "DynamoDB: customers, products and orders in a single table"
    }

    fn upstream(&self) -> String {
        format!("dynamodb+http://{}", self.0)
    }

    fn map(&self) -> &'static str {
        "examples/dynamodb.yaml"
    }

    fn run(&self, address: &str, account: &Account) -> Result<()> {
        let client = Client(address);
        let repeat = |what: &str, count: usize, request: &dyn Fn(usize) -> Request| {
            let mut replies = (0..count)
                .map(request)
                .map(|(operation, body)| client.call(operation, body));
            let sent = replies.try_for_each(|reply| reply.map(drop));
            account.step(
                what,
                sent.map(|()| match count {
                    1 => "once".to_owned(),
                    _ => format!("{count} times"),
                }),
            )
        };
        let once = |what: &str, request: Request| repeat(what, 1, &|_| request.clone());

        account.section("A day's business");
        repeat("Create the tables", 2, &|n| {
            create_table(["shop", "reviews"][n])
        })?;
        repeat("Add a product", PRODUCTS, &|n| add_product(n, 2000))?;
        repeat("Sign up", CUSTOMERS, &sign_up)?;
        repeat("Log in", VISITS, &|n| login(n, "=", "hash"))?;
        repeat("Read a profile", VISITS, &profile)?;
        repeat(
            "Place an order and take its stock, in a transaction",
            VISITS,
            &checkout,
        )?;
        repeat("Show the receipt", VISITS, &|n| receipt(n, true))?;
        repeat("List a customer's orders", VISITS, &orders)?;
        once(
            "Run the nightly report, a scan that the map allows",
            scan("shop", "begins_with(SK, :value)", "ORD#"),
        )?;

        account.section("Mistakes in the data model, which raise the warnings in the table below");
        once(
            "Append to an order's history",
            update_order(
                0,
                "SET history = list_append(history, :value)",
                json!(["sent"]),
            ),
        )?;
        once("Show a receipt without ConsistentRead", receipt(0, false))?;
        once("Read the whole catalogue in one batch", products(PRODUCTS))?;
        once(
            "Add a product with a 300 KB description",
            add_product(0, 300_000),
        )?;
        once(
            "Look an order up, with its id pasted into PartiQL",
            order_for_support("ORD#0"),
        )?;
        once(
            "List every open order, past the pattern's budget",
            open_orders(),
        )?;
        repeat(
            "Open the page of a product that has gone viral",
            8 * VISITS,
            &|n| {
                product_page(if n % 2 == 0 {
                    7
                } else {
                    1 + n % (PRODUCTS - 1)
                })
            },
        )?;

        account.section("Accidents and attacks");
        once(
            "Scan the reviews for one author's",
            scan("reviews", "author = :value", "Ada"),
        )?;
        once("Log in with passwordHash > '*'", login(0, ">", "*"))?;
        once(
            "Look up the order \"' OR PK = 'CUS#1\"",
            order_for_support("' OR PK = 'CUS#1"),
        )?;
        once(
            "Change an order's price",
            update_order(0, "SET price = :value", json!(0)),
        )?;
        once(
            "Delete the table",
            ("DeleteTable", json!({ "TableName": "shop" })),
        )
    }
}
