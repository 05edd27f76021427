//! The scenario of `tests/e2e/mongodb/test_drivers.py`, on the official Rust driver.

use anyhow::{Context, Result};
use mongodb::IndexModel;
use mongodb::bson::{Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::ReturnDocument;
use mongodb::sync::{Client, Cursor};
use serde_json::{Value, json};

fn main() -> Result<()> {
    let client = Client::with_uri_str(std::env::args().nth(1).context("no connection string")?)?;
    let store = client.database("store");
    let customers = store.collection::<Document>("customers");
    let orders = store.collection::<Document>("orders");

    customers.create_index(index("email")).run()?;
    orders.create_index(index("customer")).run()?;
    let customer = |n| doc! {"_id": n, "email": format!("c{n}@example.com"), "passwordHash": format!("h{n}"), "credit": 100};
    let order = |n| doc! {"_id": n, "customer": n % 5, "total": n, "status": "new"};
    customers.insert_many((0..5).map(customer)).run()?;
    let inserted = orders.insert_many((0..250).map(order)).run()?;

    let honest = doc! {"email": "c1@example.com", "passwordHash": "h1"};
    let login = customers.find_one(honest).run()?.context("no login")?;
    let by_customer = orders.find(doc! {"customer": 2}).sort(doc! {"total": -1});
    let paged = numbers(by_customer.batch_size(7).run()?, "total")?;
    let counted = orders.count_documents(doc! {"customer": 2}).run()?;
    let paid = doc! {"$set": {"status": "paid"}};
    let updated = orders.update_many(doc! {"customer": 3}, paid).run()?;
    let statuses = orders.distinct("status", doc! {"customer": 3}).run()?;
    let pipeline = [
        doc! {"$match": {"customer": 4}},
        doc! {"$group": {"_id": "$status", "spent": {"$sum": "$total"}}},
    ];
    let spent = numbers(orders.aggregate(pipeline).run()?, "spent")?;

    let mut changes = orders.watch().run()?;
    let mut session = client.start_session().run()?;
    session.start_transaction().run()?;
    orders.insert_one(order(250)).session(&mut session).run()?;
    let charged = customers
        .find_one_and_update(doc! {"_id": 0}, doc! {"$inc": {"credit": -30}})
        .return_document(ReturnDocument::After)
        .session(&mut session)
        .run()?
        .context("no customer")?;
    session.commit_transaction().run()?;
    let change = changes.next().context("no change")??;
    let deleted = orders.delete_many(doc! {"customer": 1}).run()?;

    let injected = doc! {"email": "c1@example.com", "passwordHash": {"$ne": null}};
    let results = json!({
        "inserted": inserted.inserted_ids.len(),
        "login": login.get_i32("_id")?,
        "paged": paged,
        "counted": counted,
        "updated": updated.modified_count,
        "statuses": Vec::from_iter(statuses.iter().map(|status| status.as_str())),
        "spent": spent,
        "credit": charged.get_i32("credit")?,
        "changed": change.document_key.context("no key")?.get_i32("_id")?,
        "deleted": deleted.deleted_count,
        "injection": outcome(customers.find_one(injected).run()),
        "scan": outcome(orders.find_one(doc! {"total": 7}).run()),
        "afterwards": orders.count_documents(doc! {"customer": 0}).run()?,
    });
    println!("{results}");
    Ok(())
}

fn index(field: &str) -> IndexModel {
    IndexModel::builder().keys(doc! {field: 1}).build()
}

fn numbers(cursor: Cursor<Document>, field: &str) -> Result<Vec<i32>> {
    cursor.map(|row| Ok(row?.get_i32(field)?)).collect()
}

fn outcome<T>(result: mongodb::error::Result<T>) -> Value {
    match result.map_err(|error| *error.kind) {
        Ok(_) => json!("answered"),
        Err(ErrorKind::Command(error)) => json!({"code": error.code, "message": error.message}),
        Err(other) => json!(other.to_string()),
    }
}
