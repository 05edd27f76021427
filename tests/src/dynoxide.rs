//! The DynamoDB engine of the tests, the demo and the benchmarks: dynoxide, embedded.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Error, Result};
use tokio::net::TcpListener;

/// Starts an empty database that serves on loopback until the process ends. Port 0 takes a free one.
pub fn start_dynoxide(port: u16) -> Result<SocketAddr> {
    serve_dynoxide(::dynoxide::Database::memory()?, port)
}

/// The same, for any database, such as one in a file.
pub fn serve_dynoxide(database: ::dynoxide::Database, port: u16) -> Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
    let address = listener.local_addr()?;
    let serve = ::dynoxide::server::serve_with_shutdown(listener, database, std::future::pending());
    std::thread::spawn(move || runtime.block_on(serve).map_err(Error::msg));
    Ok(address)
}
