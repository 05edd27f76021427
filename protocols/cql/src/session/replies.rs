//! From the server: meter each reply, learn from a few, and rewrite those that name nodes.

use std::time::Instant;

use shapegate_policy::usage::Outcome;
use shapegate_protocol::{Hangup, Lane, Lanes};

use super::{CqlSession, Pending, Phase};
use crate::describe::{KeyspaceUse, Task};
use crate::handshake;
use crate::reply::{Content, Reply, changed_keyspace};
use crate::wire::{Broken, Header, Next, Reader, WireError, opcode};

/// A reply whose start has been read and passed on.
pub struct Streaming {
    pub pending: Pending,
    outcome: Outcome,
    /// Plain bytes that are still to come.
    missing: usize,
}

/// The server said something that cannot be followed.
struct Garbled;

impl From<Broken> for Garbled {
    fn from(_: Broken) -> Self {
        Self
    }
}

impl From<WireError> for Garbled {
    fn from(_: WireError) -> Self {
        Self
    }
}

impl CqlSession {
    #[inline]
    pub(super) fn read_replies(
        &mut self,
        lanes: &mut Lanes,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<(), Hangup> {
        while !lanes.replies.unread().is_empty() {
            let (lane, before) = (&mut lanes.replies, self.phase);
            let progress = match self.streaming.take() {
                Some(streaming) => self.stream(streaming, lane, now),
                None => self.read_frame(lane, scratch, now),
            };
            if !progress.map_err(|Garbled| Hangup::Upstream("sent a reply that cannot be read"))? {
                break;
            }
            self.flush(lanes);
            match before {
                Phase::Starting(_) if self.phase == Phase::Opening => {
                    return Err(Hangup::Upstream("refused STARTUP"));
                }
                Phase::Starting(framing) if self.phase != before => self.framing = framing,
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns whether there may be more to do.
    #[inline]
    fn read_frame(
        &mut self,
        lane: &mut Lane,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<bool, Garbled> {
        let needs = match self
            .reply_decoder
            .next(self.framing, lane.unread(), scratch)?
        {
            Next::Frame(frame) => {
                let size = frame.size;
                match frame
                    .sift(|header, envelope| self.receive(header, &envelope[Header::SIZE..], now))?
                {
                    None => lane.pass(size),
                    Some(kept) => {
                        frame.verify()?;
                        lane.discard(size);
                        self.to_client.extend(kept);
                    }
                }
                return Ok(true);
            }
            Next::Opening {
                frame,
                header,
                needs,
            } => {
                self.streaming = self.start_streaming(header, &frame.plain[Header::SIZE..]);
                if self.streaming.is_some() {
                    self.reply_decoder.leave_opening();
                    lane.pass(frame.size);
                    return Ok(true);
                }
                needs
            }
            Next::Needs(needs) => needs,
        };
        lane.expect(needs);
        Ok(needs <= lane.unread().len())
    }

    /// Rows that nobody needs to see whole are passed on as they arrive.
    fn start_streaming(&mut self, header: Header, opening: &[u8]) -> Option<Streaming> {
        let reply = Reply::read(&header, opening).ok()?;
        let is_plain_read = |pending: &Pending| pending.task.is_none() && pending.writes == 0;
        if !matches!(reply.content, Content::Rows(_))
            || !self
                .in_flight
                .get(&header.stream)
                .is_some_and(is_plain_read)
        {
            return None;
        }
        let pending = self.take_pending(header.stream)?;
        let outcome = self.outcome(&pending, &header, &reply);
        Some(Streaming {
            pending,
            outcome,
            missing: header.length - opening.len(),
        })
    }

    fn stream(
        &mut self,
        mut streaming: Streaming,
        lane: &mut Lane,
        now: Instant,
    ) -> Result<bool, Garbled> {
        lane.pass(self.framing.follow(lane.unread(), &mut streaming.missing)?);
        if streaming.missing == 0 {
            self.meter(&streaming.pending, streaming.outcome, Some(now));
            return Ok(true);
        }
        lane.expect(self.framing.needs(lane.unread()));
        self.streaming = Some(streaming);
        Ok(false)
    }

    /// Returns whether the reply stays in its frame.
    #[inline]
    fn receive(&mut self, header: Header, body: &[u8], now: Instant) -> Result<bool, Garbled> {
        if header.opcode == opcode::EVENT {
            return self.event(header, body);
        }
        if self.probes.occupy(header.stream) {
            self.probe_answered(&header, body, now);
            return Ok(false);
        }
        if self.phase != Phase::Ready {
            self.follow_handshake(header.opcode);
        }
        // An error about the whole connection comes on a stream of its own.
        let Some(pending) = self.take_pending(header.stream) else {
            return Ok(true);
        };
        let reply = match Reply::read(&header, body) {
            Ok(reply) => reply,
            // What only the meters would have read is not worth the connection.
            Err(_) if pending.task.is_none() && pending.keyspace_use != KeyspaceUse::Changes => {
                self.meter(&pending, Outcome::default(), Some(now));
                return Ok(true);
            }
            Err(error) => return Err(error.into()),
        };
        self.meter(&pending, self.outcome(&pending, &header, &reply), Some(now));
        let Some(rewritten) = self.learn(&header, &reply, pending.task)? else {
            return Ok(true);
        };
        self.to_client
            .extend(header.wrap(&[reply.preamble, &rewritten].concat()));
        Ok(false)
    }

    /// Acts on what a reply says, and returns its new content if it must be rewritten.
    #[inline]
    fn learn(
        &mut self,
        header: &Header,
        reply: &Reply,
        task: Option<Box<Task>>,
    ) -> Result<Option<Vec<u8>>, WireError> {
        let cluster = &self.worker.cluster;
        match (&reply.content, task.map(|task| *task)) {
            (Content::Rows(rows), Some(Task::Rewrite(rewrite))) => {
                return rewrite.apply(rows, &cluster.topology).map(Some);
            }
            (Content::Other(options), _) if header.opcode == opcode::SUPPORTED => {
                return handshake::supported(*options, &cluster.topology).map(Some);
            }
            (
                Content::Prepared(prepared),
                Some(Task::Record {
                    mut meaning,
                    keeps_columns,
                }),
            ) => {
                if keeps_columns {
                    meaning.columns = prepared.column_names(self.version)?;
                }
                cluster.catalog.record(prepared.id, meaning);
            }
            (Content::Keyspace(keyspace), _) => self.keyspace = Some((*keyspace).to_owned()),
            (Content::SchemaChange(keyspace), _) => {
                self.worker.tables.invalidate(keyspace.as_bytes())
            }
            _ => {}
        }
        Ok(None)
    }

    fn event(&mut self, header: Header, body: &[u8]) -> Result<bool, Garbled> {
        let mut event = Reader::new(body);
        match event.string()? {
            "SCHEMA_CHANGE" => {
                self.worker
                    .tables
                    .invalidate(changed_keyspace(event)?.as_bytes());
                return Ok(true);
            }
            kind @ ("STATUS_CHANGE" | "TOPOLOGY_CHANGE") => {
                if let Some(body) = self.worker.cluster.topology.node_event(kind, event)? {
                    self.to_client.extend(header.wrap(&body));
                }
            }
            // Any other may name addresses in a form that is not known here.
            _ => {}
        }
        Ok(false)
    }

    #[inline]
    fn take_pending(&mut self, stream: i16) -> Option<Pending> {
        let pending = self.in_flight.remove(&stream)?;
        self.waiting.is_due |= self.barrier.leave(pending.keyspace_use);
        Some(pending)
    }

    #[inline]
    fn outcome(&self, pending: &Pending, header: &Header, reply: &Reply) -> Outcome {
        let rows = match &reply.content {
            Content::Error(_) => 0,
            Content::Rows(rows) if pending.writes == 0 => {
                if let Some(state) = rows.columns.paging_state {
                    let before = pending.earlier_rows + rows.count as u64;
                    self.worker
                        .cluster
                        .rows_before
                        .lock()
                        .insert(state, before, 0);
                }
                rows.count as u64
            }
            Content::Rows(rows) if rows.say_not_applied() => 0,
            // The server does not say how many rows a write touched.
            _ => pending.writes.into(),
        };
        let (error, tombstones) = (reply.error(), reply.tombstones);
        Outcome {
            rows,
            error,
            is_conflict: false,
            tombstones,
            reply_bytes: header.total() as u64,
            ..Outcome::default()
        }
    }
}
