//! Sockets, TLS, and the budget of memory for what passes through them.

mod budget;
mod stream;
pub mod tls;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::AsRawFd;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};
use tokio::net::TcpStream;

pub use budget::{Budget, Reservation};
pub use stream::Stream;

use crate::log;

/// Deep enough for every pool of an application to connect at once.
const BACKLOG: i32 = 4096;

const SPARE_DESCRIPTORS: u64 = 32;

/// Finds dead peers, and keeps NAT entries alive, without cutting an idle pool.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(60))
    .with_interval(Duration::from_secs(10));

/// Binds at once, from any thread, so that an address is live before it is announced.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

/// The next connection. A failure, such as having no file descriptors left, is waited out.
pub async fn accept(listener: &tokio::net::TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => {
                if let Some(repeats) = log::sparingly("accept", 1) {
                    tracing::error!(%error, repeats, "cannot accept a connection");
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
    }
}

/// Fails if this socket has taken one of the last file descriptors. They are kept for the admin
/// port and for reloads: a gateway whose health check fails is restarted, with every client on it.
pub fn spare_descriptors(stream: &TcpStream) -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    // The system hands out the lowest free number, so all below this one are in use.
    let in_use = u64::from(stream.as_raw_fd().unsigned_abs());
    if in_use + SPARE_DESCRIPTORS >= limit {
        let message = format!("the limit of {limit} open files is reached");
        return Err(io::Error::other(message));
    }
    Ok(())
}

pub fn tune(stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    SockRef::from(stream).set_tcp_keepalive(&KEEPALIVE)
}
