//! From the client: finds the requests in each frame, and passes on the frames that keep them all.

use std::rc::Rc;
use std::time::Instant;

use shapegate_protocol::{Hangup, Lanes};

use super::held::Inquiry;
use super::judging::{Arrival, Fate};
use super::{CqlSession, MOST_BYTES_WAITING, Phase};
use crate::denial::Refusal;
use crate::wire::{Broken, Header, Next};

/// Of denials for one read, which compression can fill with a million requests. Every stream can
/// still be told to prepare again.
const MOST_BYTES_ANSWERED: usize = 4 << 20;

/// Why no more can be read from the client.
enum Stop {
    Broken(Broken),
    Hangup(Hangup),
}

impl From<Broken> for Stop {
    fn from(broken: Broken) -> Self {
        Self::Broken(broken)
    }
}

impl CqlSession {
    pub(super) fn read_requests(
        &mut self,
        lanes: &mut Lanes,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<(), Hangup> {
        if lanes.requests.unread().is_empty() {
            return Ok(());
        }
        let worker = Rc::clone(&self.worker);
        self.read_frames(lanes, scratch, now)
            .map_err(|stop| match stop {
                Stop::Hangup(hangup) => hangup,
                Stop::Broken(Broken { stream, error }) => {
                    let mut describer = worker.describer.borrow_mut();
                    describer
                        .request()
                        .unreadable("", "breaks the framing of the protocol");
                    // Counted in either mode, though nothing after it can be forwarded.
                    let _ = worker.gate.judge(describer.request(), self.caller());
                    self.refuse(stream, &Refusal::protocol(error));
                    Hangup::Client("sent a broken frame")
                }
            })
    }

    #[inline]
    fn read_frames(
        &mut self,
        lanes: &mut Lanes,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<(), Stop> {
        let mut answered = 0;
        while !lanes.requests.unread().is_empty()
            && !matches!(self.phase, Phase::Starting(_))
            && self.waiting.bytes + self.to_client.len() < MOST_BYTES_WAITING
        {
            let lane = &mut lanes.requests;
            if self.phase == Phase::Opening
                && !self.negotiate(lane.unread()).map_err(Stop::Hangup)?
            {
                lane.expect(Header::SIZE);
                break;
            }
            let frame = match self
                .request_decoder
                .next(self.framing, lane.unread(), scratch)?
            {
                Next::Frame(frame) => frame,
                Next::Opening { needs, .. } | Next::Needs(needs) => {
                    // The rest of a spanning envelope may be there already.
                    if needs <= lane.unread().len() {
                        continue;
                    }
                    lane.expect(needs);
                    break;
                }
            };
            frame.verify().map_err(Broken::from)?;
            let kept = frame.sift(|header, envelope| {
                let arrival = Arrival {
                    header,
                    envelope,
                    arrived: now,
                };
                self.arrive(&arrival, now).map_err(Stop::Hangup)
            })?;
            let size = frame.size;
            match kept {
                None => lane.pass(size),
                Some(_) if self.waiting.blocks_lane() => break,
                Some(kept) => {
                    lane.discard(size);
                    self.to_server.extend(kept);
                    let backlog = lanes.replies.backlog();
                    self.flush(lanes);
                    answered += lanes.replies.backlog() - backlog;
                    if answered > MOST_BYTES_ANSWERED {
                        return Err(Stop::Hangup(Hangup::Client(
                            "sent a flood of denied requests",
                        )));
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns whether the request stays in its frame.
    #[inline]
    fn arrive(&mut self, arrival: &Arrival, now: Instant) -> Result<bool, Hangup> {
        if arrival.header.version != self.version as u8 {
            return Err(self.protocol_error(arrival, "changed its protocol version"));
        }
        let mut inquiry = Inquiry::default();
        let fate = self.decide(arrival, &mut inquiry, now)?;
        if let Fate::Hold = fate {
            self.waiting.hold(arrival, inquiry);
        }
        Ok(matches!(fate, Fate::Pass))
    }
}
