//! The two small servers of this program: the bare relay, and the CQL stub.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::net::{RecvFlags, recv};
use shapegate_bench::stub::CqlStub;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const BUFFER: usize = 64 << 10;

/// Copies bytes with a wait, a read and a write, and nothing else: the kernel's share of any proxy.
///
/// Its writes block, and it needs each message to fit its buffer, as the everyday workloads do.
pub fn relay(listener: TcpListener, upstream: SocketAddr) -> io::Result<()> {
    const LISTENER: u64 = u64::MAX;
    let poll = epoll::create(CreateFlags::empty())?;
    epoll::add(
        &poll,
        &listener,
        EventData::new_u64(LISTENER),
        EventFlags::IN,
    )?;
    let (mut events, mut buffer) = (Vec::with_capacity(256), vec![0; BUFFER]);
    // By the descriptor of the client. The lowest bit of an event says which side it is for.
    let mut pairs = BTreeMap::<u64, [TcpStream; 2]>::new();
    loop {
        epoll::wait(&poll, spare_capacity(&mut events), None)?;
        for event in events.drain(..) {
            let (key, flags) = (event.data.u64(), event.flags);
            if key == LISTENER {
                let pair = [listener.accept()?.0, TcpStream::connect(upstream)?];
                let number = pair[0].as_raw_fd() as u64;
                for (stream, side) in pair.iter().zip(0..) {
                    stream.set_nodelay(true)?;
                    let flags = EventFlags::IN | EventFlags::RDHUP | EventFlags::ET;
                    epoll::add(&poll, stream, EventData::new_u64(number << 1 | side), flags)?;
                }
                pairs.insert(number, pair);
            } else if flags.contains(EventFlags::RDHUP) {
                pairs.remove(&(key >> 1));
            } else if let Some(pair) = pairs.get(&(key >> 1)) {
                let (from, mut to) = (&pair[key as usize & 1], &pair[!key as usize & 1]);
                if let Ok((count, _)) = recv(from, &mut buffer[..], RecvFlags::DONTWAIT) {
                    to.write_all(&buffer[..count])?;
                }
            }
        }
    }
}

pub fn cql_stub(listener: TcpListener) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            tokio::spawn(answer_cql(listener.accept().await?.0));
        }
    })
}

async fn answer_cql(mut client: tokio::net::TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (mut stub, mut input, mut output) =
        (CqlStub::default(), Vec::with_capacity(BUFFER), Vec::new());
    while client.read_buf(&mut input).await? > 0 {
        let answered = stub.answer(&input, &mut output);
        client.write_all(&output).await?;
        input.drain(..answered);
        output.clear();
    }
    Ok(())
}
