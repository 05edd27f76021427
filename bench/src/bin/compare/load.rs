//! Sends a workload to one address, and checks every reply.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use memchr::memmem;
use shapegate_bench::workload::{Script, Workload};
use tokio::task::JoinSet;

use crate::connection::{Connection, excerpt};

/// In a longer script, the replies to these first requests repeat.
const RECORDED_REPLIES: usize = 100;

pub struct Load {
    address: SocketAddr,
    script: Arc<Script>,
    expected: Expected,
    /// Runs on from round to round, so that a new shape stays new.
    sent: AtomicUsize,
}

#[derive(Clone)]
pub enum Expected {
    /// What the engine says to each request, when no proxy is in between.
    Replies(Arc<[Vec<u8>]>),
    Denials,
}

impl Expected {
    pub async fn record(engine: SocketAddr, script: &Script) -> Result<Self> {
        let mut connection = Connection::open(engine, script).await?;
        let mut replies = Vec::new();
        for request in script.requests.iter().take(RECORDED_REPLIES) {
            replies.push(connection.demand(request).await?.to_vec());
        }
        Ok(Self::Replies(replies.into()))
    }
}

impl Load {
    pub fn new(address: SocketAddr, script: Arc<Script>, expected: Expected) -> Arc<Self> {
        let sent = AtomicUsize::new(0);
        Arc::new(Self {
            address,
            script,
            expected,
            sent,
        })
    }

    pub fn sent(&self) -> usize {
        self.sent.load(Ordering::Relaxed)
    }

    pub async fn connect(&self, workload: &Workload) -> Result<Vec<Connection>> {
        let mut connections = Vec::new();
        for _ in 0..workload.connections {
            connections.push(self.open_and_ask().await?);
        }
        Ok(connections)
    }

    /// A closed loop: each reply is followed at once by the next request.
    /// Gives the connections back, so that closing them is no part of the measurement.
    pub async fn saturate(
        self: &Arc<Self>,
        connections: Vec<Connection>,
        in_flight: usize,
        end: Instant,
    ) -> Result<Vec<Connection>> {
        let keep_busy = |connection| Arc::clone(self).keep_busy(connection, in_flight, end);
        let tasks = JoinSet::from_iter(connections.into_iter().map(keep_busy));
        tasks.join_all().await.into_iter().collect()
    }

    /// A closed loop with a new connection for each request.
    pub async fn churn(&self, end: Instant) -> Result<()> {
        while Instant::now() < end {
            self.open_and_ask().await?;
        }
        Ok(())
    }

    /// An open loop: each latency counts from when its request was due, so a stall shows in all
    /// the requests that it held up.
    pub async fn at_fixed_rate(&self, per_second: u32, time: Duration) -> Result<Vec<Duration>> {
        let mut connection = self.open_and_ask().await?;
        let (start, mut latencies) = (Instant::now(), Vec::new());
        let schedule = (0..).map(|number| Duration::from_secs(1) * number / per_second);
        for due in schedule.take_while(|&due| due < time) {
            // Nothing else runs on this thread, and the runtime's timer is too coarse.
            std::thread::sleep(due.saturating_sub(start.elapsed()));
            self.ask(&mut connection).await?;
            latencies.push(start.elapsed() - due);
        }
        Ok(latencies)
    }

    async fn keep_busy(
        self: Arc<Self>,
        mut connection: Connection,
        in_flight: usize,
        end: Instant,
    ) -> Result<Connection> {
        let mut output = Vec::new();
        let mut asked = Vec::from_iter((0..in_flight).map(|stream| self.next(stream, &mut output)));
        let mut under_way = in_flight;
        while under_way > 0 {
            connection.send(&output).await?;
            output.clear();
            let goes_on = Instant::now() < end;
            while let Some(reply) = connection.next_reply() {
                let stream = self.script.framing.stream(reply);
                self.check(asked[stream], reply)?;
                if goes_on {
                    asked[stream] = self.next(stream, &mut output);
                } else {
                    under_way -= 1;
                }
            }
        }
        Ok(connection)
    }

    async fn open_and_ask(&self) -> Result<Connection> {
        let mut connection = Connection::open(self.address, &self.script).await?;
        self.ask(&mut connection).await?;
        Ok(connection)
    }

    async fn ask(&self, connection: &mut Connection) -> Result<()> {
        let mut request = Vec::new();
        let number = self.next(0, &mut request);
        self.check(number, connection.ask(&request).await?)
    }

    /// Appends the next request to `output`, and returns its number.
    fn next(&self, stream: usize, output: &mut Vec<u8>) -> usize {
        let Script {
            framing, requests, ..
        } = &*self.script;
        let (number, start) = (self.sent.fetch_add(1, Ordering::Relaxed), output.len());
        output.extend_from_slice(&requests[number % requests.len()]);
        framing.set_stream(&mut output[start..], stream);
        number
    }

    fn check(&self, number: usize, reply: &[u8]) -> Result<()> {
        let is_right = match &self.expected {
            Expected::Replies(all) => self
                .script
                .framing
                .has_content(reply, &all[number % all.len()]),
            Expected::Denials => memmem::find(reply, b"shapegate: denied by rule").is_some(),
        };
        ensure!(is_right, "a wrong reply: {}", excerpt(reply));
        Ok(())
    }
}
