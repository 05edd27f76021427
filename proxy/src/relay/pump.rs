//! Fills one lane from its source and empties it into its sink, within the memory that it may use.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use shapegate_protocol::Lane;
use tokio::io::AsyncWrite;
use tokio_util::io::poll_read_buf;

use crate::net::{Budget, Reservation, Stream};

/// What a lane may buffer without asking the budget.
const BUFFER: usize = 64 * 1024;
const SPARE_BUFFERS: usize = 16;

thread_local! {
    /// An idle connection holds no buffer, and busy ones share a few that stay in the CPU's cache.
    static SPARES: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Default)]
pub(super) struct Pump {
    pub source_closed: bool,
    /// What is passed to a closed sink is dropped.
    pub sink_closed: bool,
    /// Set when the source has nothing, so that it is not asked twice in one wake-up.
    source_is_dry: bool,
    /// TLS holds bytes back until it is flushed.
    needs_flush: bool,
    room: Room,
    /// Since when a message has been under way, and the bytes that have moved since.
    progress: Option<(Instant, usize)>,
}

/// Memory for a message that is larger than [`BUFFER`].
#[derive(Default)]
enum Room {
    #[default]
    Usual,
    Awaited(Pin<Box<dyn Future<Output = Reservation>>>),
    Reserved {
        _until_dropped: Reservation,
    },
}

impl Pump {
    #[inline]
    pub fn wake(&mut self) {
        self.source_is_dry = false;
    }

    /// Reads once, unless earlier bytes still wait for the sink. True if any arrived.
    #[inline]
    pub fn read(
        &mut self,
        cx: &mut Context<'_>,
        source: &mut Stream,
        lane: &mut Lane,
        budget: &Arc<Budget>,
    ) -> bool {
        if self.source_is_dry || self.source_closed || lane.backlog() > 0 {
            return false;
        }
        let expected = lane.expected();
        let input = lane.input();
        if input.capacity() == 0 {
            *input = SPARES
                .with_borrow_mut(Vec::pop)
                .unwrap_or_else(|| Vec::with_capacity(BUFFER));
        } else if !self.make_room(cx, input, expected, budget) {
            return false;
        }
        let count = match poll_read_buf(Pin::new(source), cx, input) {
            Poll::Ready(result) => result.unwrap_or_default(),
            Poll::Pending => {
                self.source_is_dry = true;
                if input.is_empty() {
                    spare(std::mem::take(input));
                }
                return false;
            }
        };
        self.source_closed = count == 0;
        self.note_progress(count, expected > 0 && input.len() >= expected);
        count > 0
    }

    /// Writes as much as the sink takes. True if that was anything.
    #[inline]
    pub fn write(&mut self, cx: &mut Context<'_>, sink: &mut Stream, lane: &mut Lane) -> bool {
        let mut wrote = false;
        while !lane.output().is_empty() {
            let count = match Pin::new(&mut *sink).poll_write(cx, lane.output()) {
                Poll::Pending => return wrote,
                Poll::Ready(Ok(count @ 1..)) => count,
                Poll::Ready(_) => {
                    self.sink_closed = true;
                    lane.output().len()
                }
            };
            lane.advance(count);
            self.note_progress(count, false);
            (wrote, self.needs_flush) = (true, true);
        }
        if self.needs_flush {
            self.needs_flush = Pin::new(sink).poll_flush(cx).is_pending();
        }
        wrote
    }

    #[inline]
    pub fn is_flushed(&self, lane: &Lane) -> bool {
        lane.backlog() == 0 && !self.needs_flush
    }

    /// Since when a peer has been sitting on half a message, or on reserved memory.
    #[inline]
    pub fn stalled_since(&mut self, lane: &Lane) -> Option<Instant> {
        let is_under_way = match self.room {
            Room::Usual => lane.expected() > 0 && self.source_is_dry,
            Room::Awaited(_) => false,
            Room::Reserved { .. } => lane.expected() > 0 || lane.backlog() > 0,
        };
        if !is_under_way {
            self.progress = None;
            return None;
        }
        Some(self.progress.get_or_insert_with(|| (Instant::now(), 0)).0)
    }

    /// A trickle does not count: the clock starts again after a whole buffer, or a whole message.
    #[inline]
    fn note_progress(&mut self, count: usize, ends_message: bool) {
        self.progress.take_if(|(_, moved)| {
            *moved += count;
            *moved >= BUFFER || ends_message
        });
    }

    /// Grows or shrinks the buffer to suit the message in it. False if nothing can be read now.
    #[inline]
    fn make_room(
        &mut self,
        cx: &mut Context<'_>,
        input: &mut Vec<u8>,
        expected: usize,
        budget: &Arc<Budget>,
    ) -> bool {
        if input.capacity() > BUFFER && input.len().max(expected) <= BUFFER {
            let mut small = Vec::with_capacity(BUFFER);
            small.extend_from_slice(input);
            (*input, self.room) = (small, Room::Usual);
        }
        // A declared size earns no memory until the usual buffer has really been filled.
        if input.len() < input.capacity() || expected <= input.len() {
            return input.len() < input.capacity();
        }
        // A session that learns the size bit by bit must not cause a copy for each bit.
        let wanted = expected.max(input.len() + input.len() / 2);
        if !matches!(self.room, Room::Awaited(_)) {
            self.room = Room::Awaited(Box::pin(Arc::clone(budget).reserve(wanted)));
        }
        let Room::Awaited(awaited) = &mut self.room else {
            return false;
        };
        let Poll::Ready(reservation) = awaited.as_mut().poll(cx) else {
            return false;
        };
        input.reserve_exact(reservation.bytes() - input.len());
        self.room = Room::Reserved {
            _until_dropped: reservation,
        };
        true
    }
}

#[inline]
fn spare(buffer: Vec<u8>) {
    SPARES.with_borrow_mut(|spares| {
        if spares.len() < SPARE_BUFFERS {
            spares.push(buffer);
        }
    });
}
