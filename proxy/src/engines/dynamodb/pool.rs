//! One thread's idle connections to one host.

use std::cell::RefCell;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::io::{AsyncRead, ReadBuf};

use crate::config::Address;
use crate::net::Stream;
use crate::runtime;
use crate::server::Upstream;

/// AWS closes a connection that has idled for 60 s. Closing it first avoids the race with that.
const SWEEP: Duration = Duration::from_secs(5);
const MOST_IDLE_SWEEPS: u8 = 6;

pub struct Pool {
    upstream: Arc<Upstream>,
    address: Address,
    /// Each with the sweeps that it has idled. The last to be used is the next, so that those not
    /// needed can expire.
    idle: RefCell<Vec<(Stream, u8)>>,
}

impl Pool {
    pub fn new(upstream: Arc<Upstream>, address: Address) -> Rc<Self> {
        let idle = RefCell::default();
        let pool = Rc::new(Self {
            upstream,
            address,
            idle,
        });
        runtime::spawn(Rc::clone(&pool).sweep());
        pool
    }

    #[inline]
    pub fn take(&self, cx: &mut Context<'_>) -> Option<Stream> {
        loop {
            let (mut link, _) = self.idle.borrow_mut().pop()?;
            if is_quiet(&mut link, cx) {
                return Some(link);
            }
        }
    }

    #[inline]
    pub fn give_back(&self, cx: &mut Context<'_>, mut link: Stream) {
        if is_quiet(&mut link, cx) {
            self.idle.borrow_mut().push((link, 0));
        }
    }

    pub async fn dial(self: Rc<Self>) -> io::Result<Stream> {
        self.upstream.dial(&self.address).await
    }

    async fn sweep(self: Rc<Self>) {
        loop {
            tokio::time::sleep(SWEEP).await;
            self.idle.borrow_mut().retain_mut(|(link, sweeps)| {
                *sweeps += 1;
                *sweeps <= MOST_IDLE_SWEEPS
                    && is_quiet(link, &mut Context::from_waker(Waker::noop()))
            });
        }
    }
}

/// False if the upstream has closed an idle connection, or has said what nobody asked for.
#[inline]
fn is_quiet(link: &mut Stream, cx: &mut Context<'_>) -> bool {
    link.poll_readable(cx).is_pending()
        || (Pin::new(link).poll_read(cx, &mut ReadBuf::new(&mut [0]))).is_pending()
}
