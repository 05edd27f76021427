//! One timer for all the deadlines of a connection.

use std::pin::Pin;
use std::task::Context;
use std::time::Instant;

use tokio::time::{Sleep, sleep_until};

/// Setting a timer takes a lock that threads share. So it is moved only to an earlier time, and a
/// deadline that has gone or slipped costs one needless wake-up instead.
#[derive(Default)]
pub(super) struct Alarm(Option<Pin<Box<Sleep>>>);

impl Alarm {
    /// Has the task woken no later than `at`.
    pub fn wake_by(&mut self, cx: &mut Context<'_>, at: Instant) {
        let at = at.into();
        let timer = self.0.get_or_insert_with(|| Box::pin(sleep_until(at)));
        if timer.is_elapsed() || timer.deadline() > at {
            timer.as_mut().reset(at);
        }
        if timer.as_mut().poll(cx).is_ready() {
            cx.waker().wake_by_ref();
        }
    }
}
