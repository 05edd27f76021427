//! Sockets, TLS, and the budget of memory for what passes through them.

mod budget;
mod stream;
pub mod tls;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use socket2::{Domain, SockRef, TcpKeepalive, Type};
use tokio::net::{TcpStream, lookup_host};

pub use budget::{Budget, Reservation};
pub use stream::Stream;

use crate::config::Address;
use crate::log;
use crate::runtime::Socket;

/// Deep enough for every pool of an application to connect at once.
const BACKLOG: i32 = 4096;

const SPARE_DESCRIPTORS: u64 = 32;

/// Finds dead peers, and keeps NAT entries alive, without cutting an idle pool.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(60))
    .with_interval(Duration::from_secs(10));

/// Binds at once, from any thread, so that an address is live before it is announced.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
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
pub fn spare_descriptors(socket: &impl AsFd) -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    // The system hands out the lowest free number, so all below this one are in use.
    let in_use = u64::from(socket.as_fd().as_raw_fd().unsigned_abs());
    if in_use + SPARE_DESCRIPTORS >= limit {
        let message = format!("the limit of {limit} open files is reached");
        return Err(io::Error::other(message));
    }
    Ok(())
}

/// Connects to the first of the host's addresses that answers.
pub async fn connect(address: &Address) -> io::Result<Socket> {
    let mut failure = io::Error::other("the name has no address");
    for address in lookup_host((address.host.as_str(), address.port)).await? {
        match Socket::connect(address).await {
            Ok(socket) => return Ok(socket),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

pub fn tune(socket: &Socket) -> io::Result<()> {
    let socket = SockRef::from(socket);
    socket.set_tcp_nodelay(true)?;
    socket.set_tcp_keepalive(&KEEPALIVE)
}
