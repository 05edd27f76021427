//! One client connection.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::{Buf, BytesMut};
use shapegate_bench::framing::Framing;
use shapegate_bench::workload::Script;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub struct Connection {
    stream: TcpStream,
    framing: Framing,
    input: BytesMut,
    /// The length of the reply that was last handed out, which is still in `input`.
    taken: usize,
}

impl Connection {
    /// Connects, and goes through the script's opening.
    pub async fn open(address: SocketAddr, script: &Script) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let mut connection = Self {
            stream,
            framing: script.framing.at_start(),
            input: BytesMut::new(),
            taken: 0,
        };
        for request in &script.opening {
            connection.demand(request).await?;
            connection.framing = script.framing;
        }
        Ok(connection)
    }

    /// The content of the reply to a request that must succeed.
    pub async fn demand(&mut self, request: &[u8]) -> Result<&[u8]> {
        let framing = self.framing;
        let reply = self.ask(request).await?;
        ensure!(!framing.is_error(reply), "refused: {}", excerpt(reply));
        Ok(framing.content(reply))
    }

    pub async fn ask(&mut self, request: &[u8]) -> Result<&[u8]> {
        self.send(request).await?;
        Ok(self.next_reply().unwrap_or_default())
    }

    /// Writes, and then reads until there is at least one whole reply.
    pub async fn send(&mut self, requests: &[u8]) -> Result<()> {
        self.input.advance(std::mem::take(&mut self.taken));
        self.stream.write_all(requests).await?;
        while self.framing.whole(&self.input).is_none() {
            self.input.reserve(64 << 10);
            let count = self.stream.read_buf(&mut self.input).await?;
            ensure!(count > 0, "closed after: {}", excerpt(&self.input));
        }
        Ok(())
    }

    pub fn next_reply(&mut self) -> Option<&[u8]> {
        self.input.advance(std::mem::take(&mut self.taken));
        self.taken = self.framing.whole(&self.input)?;
        Some(&self.input[..self.taken])
    }
}

pub fn excerpt(message: &[u8]) -> String {
    message[..message.len().min(600)].escape_ascii().to_string()
}
