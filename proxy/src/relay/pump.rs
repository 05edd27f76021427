//! Fills one lane from its source and empties it into its sink, within the memory that it may use.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use shapegate_protocol::Lane;
use tokio::io::AsyncWrite;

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
    /// Whether that was by an error, and not by the peer's choice.
    pub source_failed: bool,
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
    Awaited {
        reserving: Reserving,
        holds_some: bool,
    },
    Reserved(Reservation),
}

type Reserving = Pin<Box<dyn Future<Output = Reservation>>>;

impl Pump {
    #[inline]
    pub fn wake(&mut self) {
        self.source_is_dry = false;
    }

    pub fn change_source(&mut self) {
        (self.source_closed, self.source_failed, self.source_is_dry) = (false, false, false);
    }

    pub fn change_sink(&mut self) {
        (self.sink_closed, self.needs_flush) = (false, false);
    }

    /// Reads once, unless earlier bytes still wait for the sink. True if any arrived.
    #[inline(always)]
    pub fn read(
        &mut self,
        cx: &mut Context<'_>,
        source: Option<&mut Stream>,
        lane: &mut Lane,
        budget: &Arc<Budget>,
    ) -> bool {
        if self.source_is_dry || self.source_closed || lane.backlog() > 0 {
            return false;
        }
        if let Some(source) = source
            && source.poll_readable(cx).is_ready()
        {
            let expected = lane.expected();
            if !matches!(self.room, Room::Usual) && !self.suit_room(lane) {
                return false;
            }
            let input = lane.input();
            if input.capacity() == 0 {
                *input = buffer();
            } else if input.len() == input.capacity() && !self.grow(cx, input, expected, budget) {
                return false;
            }
            if let Poll::Ready(result) = source.poll_append(cx, input) {
                self.source_failed = result.is_err();
                let count = result.unwrap_or_default();
                self.source_closed = count == 0;
                self.note_progress(count, expected > 0 && input.len() >= expected);
                return count > 0;
            }
        }
        self.source_is_dry = true;
        false
    }

    /// Gives back the memory that the lane has no use for while it waits.
    #[inline(always)]
    pub fn rest(&mut self, lane: &mut Lane) {
        if lane.backlog() > 0 {
            return;
        }
        if !matches!(self.room, Room::Usual) {
            self.suit_room(lane);
        }
        if lane.unread().is_empty() && lane.input().capacity() == BUFFER {
            spare(std::mem::take(lane.input()));
        }
    }

    /// Writes as much as the sink takes. True if that was anything.
    #[inline(always)]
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

    /// Since when a peer has been sitting on half a message, or on more than the usual memory.
    #[inline]
    pub fn stalled_since(&mut self, lane: &Lane) -> Option<Instant> {
        let is_under_way = match self.room {
            Room::Usual => lane.expected() > 0 && self.source_is_dry || lane.backlog() > BUFFER,
            Room::Awaited { holds_some, .. } => holds_some,
            Room::Reserved(_) => true,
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

    /// Gives back the memory of a large message once it is done with. False if what came behind it
    /// is still too much for the usual buffer, so that no more should be read.
    #[cold]
    fn suit_room(&mut self, lane: &mut Lane) -> bool {
        if lane.unread().len().max(lane.expected()) > BUFFER {
            return lane.expected() > 0;
        }
        let mut small = buffer();
        small.extend_from_slice(lane.input());
        (*lane.input(), self.room) = (small, Room::Usual);
        true
    }

    /// Makes room for the rest of a message. False if nothing can be read now.
    ///
    /// Only a full buffer grows, so a declared size alone earns no memory.
    #[cold]
    fn grow(
        &mut self,
        cx: &mut Context<'_>,
        input: &mut Vec<u8>,
        expected: usize,
        budget: &Arc<Budget>,
    ) -> bool {
        if expected <= input.len() {
            return false;
        }
        // A session that learns the size bit by bit must not cause a copy for each bit.
        let wanted = expected.max(input.len() + input.len() / 2);
        let reserve = |held| -> Reserving { Box::pin(Arc::clone(budget).reserve(wanted, held)) };
        let (mut reserving, holds_some) = match std::mem::take(&mut self.room) {
            Room::Usual => (reserve(None), false),
            Room::Reserved(held) => (reserve(Some(held)), true),
            Room::Awaited {
                reserving,
                holds_some,
            } => (reserving, holds_some),
        };
        let Poll::Ready(reservation) = reserving.as_mut().poll(cx) else {
            self.room = Room::Awaited {
                reserving,
                holds_some,
            };
            return false;
        };
        input.reserve_exact(reservation.bytes() - input.len());
        self.room = Room::Reserved(reservation);
        true
    }
}

#[inline]
fn buffer() -> Vec<u8> {
    let spare = SPARES.with_borrow_mut(Vec::pop);
    spare.unwrap_or_else(|| Vec::with_capacity(BUFFER))
}

#[inline]
fn spare(buffer: Vec<u8>) {
    SPARES.with_borrow_mut(|spares| {
        if spares.len() < SPARE_BUFFERS {
            spares.push(buffer);
        }
    });
}
