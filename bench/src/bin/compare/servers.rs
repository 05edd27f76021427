//! The two small servers of this program: the bare relay, and the CQL stub.

use std::io;
use std::net::{SocketAddr, TcpListener};

use shapegate_bench::stub::CqlStub;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional_with_sizes};
use tokio::net::TcpStream;

const BUFFER: usize = 64 << 10;

/// Copies bytes and looks at none: the least that a proxy on this runtime can cost.
pub fn relay(listener: TcpListener, upstream: SocketAddr) -> io::Result<()> {
    serve(listener, |mut client| async move {
        let mut upstream = TcpStream::connect(upstream).await?;
        upstream.set_nodelay(true)?;
        copy_bidirectional_with_sizes(&mut client, &mut upstream, BUFFER, BUFFER)
            .await
            .map(drop)
    })
}

pub fn cql_stub(listener: TcpListener) -> io::Result<()> {
    serve(listener, |mut client| async move {
        let (mut stub, mut input, mut output) =
            (CqlStub::default(), Vec::with_capacity(BUFFER), Vec::new());
        while client.read_buf(&mut input).await? > 0 {
            let answered = stub.answer(&input, &mut output);
            client.write_all(&output).await?;
            input.drain(..answered);
            output.clear();
        }
        Ok(())
    })
}

fn serve<F: Future<Output = io::Result<()>> + Send + 'static>(
    listener: TcpListener,
    connection: impl Fn(TcpStream) -> F,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let (client, _) = listener.accept().await?;
            client.set_nodelay(true)?;
            tokio::spawn(connection(client));
        }
    })
}
