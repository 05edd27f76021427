//! Runs the steps of tests/e2e/cql/drivers.py with the `scylla` driver, under lz4.

use std::time::Duration;

use anyhow::{Context, Result};
use scylla::client::Compression;
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::response::PagingState;
use scylla::statement::batch::Batch;
use scylla::statement::{Consistency, Statement};

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let profile = ExecutionProfile::builder().consistency(Consistency::LocalOne);
    let session = SessionBuilder::new()
        .known_node(format!("{}:{}", arguments[1], arguments[2]))
        .user(&arguments[3], &arguments[4])
        .use_keyspace("blog", false)
        .compression(Some(Compression::Lz4))
        .connection_timeout(Duration::from_secs(60))
        .default_execution_profile_handle(profile.build().into_handle())
        .build()
        .await?;
    for step in std::io::stdin().lines() {
        match run(&session, &step?.split('\t').collect::<Vec<_>>()).await {
            Ok(answer) => println!("{answer}"),
            Err(error) => println!("error {error}"),
        }
    }
    Ok(())
}

async fn run(session: &Session, step: &[&str]) -> Result<String> {
    let cluster = session.get_cluster_state();
    match *step {
        ["key", table] => {
            let keyspace = cluster.get_keyspace("blog").context("no keyspace")?;
            Ok(keyspace.tables[table].partition_key[0].clone())
        }
        ["batch", text, ref values @ ..] => {
            let prepared = session.prepare(text).await?;
            let mut batch = Batch::default();
            values
                .iter()
                .for_each(|_| batch.append_statement(prepared.clone()));
            let values: Vec<_> = values.iter().map(|value| (value,)).collect();
            session.batch(&batch, values).await?;
            Ok("rows 0".into())
        }
        [kind, text, ref values @ ..] => {
            let rows = all_pages(session, kind == "prepared", text, values).await?;
            Ok(format!("rows {rows}"))
        }
        _ => {
            let nodes = cluster.get_nodes_info().iter();
            let hosts: Vec<_> = nodes.map(|node| node.address.ip().to_string()).collect();
            Ok(hosts.join(" "))
        }
    }
}

async fn all_pages(session: &Session, prepare: bool, text: &str, values: &[&str]) -> Result<usize> {
    let statement = Statement::new(text).with_page_size(2);
    let (mut rows, mut page) = (0, PagingState::start());
    loop {
        let (result, next) = if prepare {
            let prepared = session.prepare(statement.clone()).await?;
            session.execute_single_page(&prepared, values, page).await?
        } else {
            session
                .query_single_page(statement.clone(), (), page)
                .await?
        };
        rows += result.into_rows_result().map_or(0, |it| it.rows_num());
        match next.into_paging_control_flow().continue_value() {
            Some(next) => page = next,
            None => return Ok(rows),
        }
    }
}
