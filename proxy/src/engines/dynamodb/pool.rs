//! One thread's connections to one host.
//!
//! A connection has no task of its own. The client's task polls it while it carries that client's
//! request, which saves the wake-ups of handing the request over and the reply back.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Waker};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, response};
use http_body_util::Full;
use hyper::client::conn::http1::{self, Connection, SendRequest};
use hyper_util::rt::TokioIo;
use shapegate_dynamodb::wire::MAX_REPLY_BYTES;
use tokio::runtime::Handle;

use super::body::{self, BodyError};
use crate::config::Address;
use crate::net::Stream;
use crate::server::Upstream;

/// AWS closes a connection that has idled for 60 s. Closing it first avoids the race with that.
const SWEEP: Duration = Duration::from_secs(5);
const MOST_IDLE_SWEEPS: u8 = 6;

pub struct Pool {
    address: Address,
    /// The last to be used is the next, so that those not needed can expire.
    #[expect(
        clippy::vec_box,
        reason = "a link is large, and moves for each request"
    )]
    idle: RefCell<Vec<Box<Link>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("DynamoDB cannot be reached. The request was not sent")]
    Unreachable(#[from] io::Error),
    #[error("DynamoDB's reply was lost. The request may have taken effect, and was not sent again")]
    Unanswered(#[from] BodyError),
}

struct Link {
    sender: SendRequest<Full<Bytes>>,
    /// `None` once it has closed.
    connection: Option<Connection<TokioIo<Stream>, Full<Bytes>>>,
    idle_sweeps: u8,
}

impl Pool {
    pub fn new(address: Address, control: &Handle) -> Rc<Self> {
        let pool = Rc::new(Self {
            address,
            idle: RefCell::default(),
        });
        tokio::task::spawn_local(Rc::clone(&pool).sweep(control.clone()));
        pool
    }

    /// Sends a request at most once, and reads the whole reply.
    pub async fn send(
        &self,
        upstream: &Upstream,
        mut request: Request<Full<Bytes>>,
    ) -> Result<(response::Parts, Bytes), Lost> {
        loop {
            let idle = self.idle.borrow_mut().pop();
            let was_idle = idle.is_some();
            let mut link = match idle {
                Some(link) => link,
                None => Box::pin(self.open(upstream)).await?,
            };
            let sending = link.sender.try_send_request(request);
            let (head, mut incoming) = match link.drive(sending).await {
                Ok(reply) => reply.into_parts(),
                // hyper gives a request back only if none of it was written.
                Err(mut failed) => match failed.take_message() {
                    Some(unsent) if was_idle => {
                        request = unsent;
                        continue;
                    }
                    _ => return Err(BodyError::from(failed.into_error()).into()),
                },
            };
            let body = link
                .drive(body::read(
                    &mut incoming,
                    MAX_REPLY_BYTES,
                    &upstream.server.reply_budget,
                ))
                .await?;
            if link.rest() {
                link.idle_sweeps = 0;
                self.idle.borrow_mut().push(link);
            }
            return Ok((head, body));
        }
    }

    async fn open(&self, upstream: &Upstream) -> io::Result<Box<Link>> {
        let stream = TokioIo::new(upstream.dial(&self.address).await?);
        let (sender, connection) = http1::handshake(stream).await.map_err(io::Error::other)?;
        Ok(Box::new(Link {
            sender,
            connection: Some(connection),
            idle_sweeps: 0,
        }))
    }

    /// The control thread keeps the time: a timer on this one would be set and cancelled in the
    /// kernel at each wait for a socket.
    async fn sweep(self: Rc<Self>, control: Handle) {
        let pause = || control.spawn(async { tokio::time::sleep(SWEEP).await });
        while pause().await.is_ok() {
            self.idle.borrow_mut().retain_mut(|link| {
                link.idle_sweeps += 1;
                link.idle_sweeps <= MOST_IDLE_SWEEPS && link.rest()
            });
        }
    }
}

impl Link {
    /// Runs the connection until `work`, which waits on it, is done.
    async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|cx| {
            self.poll(cx);
            work.as_mut().poll(cx)
        })
        .await
    }

    /// Lets go of the task that used it, and says whether it can take another request.
    fn rest(&mut self) -> bool {
        self.poll(&mut Context::from_waker(Waker::noop()));
        self.sender.is_ready()
    }

    fn poll(&mut self, cx: &mut Context<'_>) {
        // Dropping a closed connection fails whatever waits on it.
        if self
            .connection
            .as_mut()
            .is_some_and(|connection| Pin::new(connection).poll(cx).is_ready())
        {
            self.connection = None;
        }
    }
}
