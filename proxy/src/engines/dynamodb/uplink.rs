//! Lends a client a pooled connection for each request, which is sent at most once.

use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Instant;

use shapegate_dynamodb::{DynamodbSession, Loss, Need, Service};
use shapegate_protocol::Lanes;

use super::pool::Pool;
use crate::net::Stream;
use crate::relay::{Change, Sides, Uplink};

pub struct Pooled {
    /// In the order of [`Service::ALL`].
    pools: Rc<[Rc<Pool>; 3]>,
    link: Option<(Stream, Service)>,
    dialling: Option<Dialling>,
}

type Dialling = Pin<Box<dyn Future<Output = io::Result<Stream>>>>;

impl Pooled {
    pub fn new(pools: Rc<[Rc<Pool>; 3]>) -> Self {
        Self {
            pools,
            link: None,
            dialling: None,
        }
    }

    #[inline]
    fn poll_link(&mut self, cx: &mut Context<'_>, service: Service) -> Poll<io::Result<Stream>> {
        let pool = &self.pools[service as usize];
        if self.dialling.is_none()
            && let Some(link) = pool.take(cx)
        {
            return Poll::Ready(Ok(link));
        }
        let dialling = self
            .dialling
            .get_or_insert_with(|| Box::pin(Rc::clone(pool).dial()));
        let dialled = std::task::ready!(dialling.as_mut().poll(cx));
        self.dialling = None;
        Poll::Ready(dialled)
    }

    /// What is left of a request must not go out on the next connection.
    #[cold]
    fn abandon(&mut self, lanes: &mut Lanes) -> Change {
        (self.link, self.dialling) = (None, None);
        lanes.requests.drop_output();
        Change::Stream
    }
}

impl Uplink<DynamodbSession> for Pooled {
    #[inline]
    fn stream(&mut self) -> Option<&mut Stream> {
        self.link.as_mut().map(|(link, _)| link)
    }

    #[inline]
    fn tend(
        &mut self,
        cx: &mut Context<'_>,
        session: &mut DynamodbSession,
        lanes: &mut Lanes,
        sides: Sides,
    ) -> Change {
        match (session.need(), &self.link) {
            (Need::Nothing, None) => Change::None,
            (Need::Closing, None) => Change::End,
            // Sent late, a write that its client gave up on could undo the next one.
            (Need::Link(_), _) if sides.client_closed => {
                session.client_left(lanes, Instant::now());
                self.abandon(lanes)
            }
            (Need::Link(_), Some(_)) if sides.upstream_closed => {
                if !sides.upstream_failed {
                    session.link_closed(lanes, Instant::now());
                }
                session.link_lost(Loss::Unanswered, lanes, Instant::now());
                self.abandon(lanes)
            }
            (Need::Link(_), Some(_)) => Change::None,
            (Need::Link(service), None) => match self.poll_link(cx, service) {
                Poll::Pending => Change::None,
                Poll::Ready(Ok(link)) => {
                    self.link = Some((link, service));
                    Change::Stream
                }
                Poll::Ready(Err(_)) => {
                    session.link_lost(Loss::Unreachable, lanes, Instant::now());
                    self.abandon(lanes)
                }
            },
            (Need::Nothing | Need::Closing, Some(_)) => {
                let is_usable =
                    session.left_link_usable() && sides.all_sent && !sides.upstream_closed;
                match self.link.take().filter(|_| is_usable) {
                    Some((link, service)) => self.pools[service as usize].give_back(cx, link),
                    None => return self.abandon(lanes),
                }
                Change::Stream
            }
        }
    }
}
