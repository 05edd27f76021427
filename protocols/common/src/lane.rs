//! One direction of a connection, in which passing a message on copies nothing.

/// Bytes on their way from one peer to the other.
///
/// A session looks at [`unread`](Self::unread), and then passes or discards them, or injects
/// bytes of its own. The other peer gets it all in the order of those calls.
#[derive(Debug, Default)]
pub struct Lane {
    /// `[..sent]` is done with, `[sent..passed]` waits to be sent, and the rest is unread.
    input: Vec<u8>,
    sent: usize,
    passed: usize,
    /// Goes out before anything in `input`.
    queued: Vec<u8>,
    queue_sent: usize,
    expected: usize,
}

/// For sessions.
impl Lane {
    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.input[self.passed..]
    }

    /// Sends the next `count` unread bytes on as they are.
    #[inline]
    pub fn pass(&mut self, count: usize) {
        self.passed = self.input.len().min(self.passed + count);
        self.expected = 0;
    }

    /// Drops the next `count` unread bytes.
    pub fn discard(&mut self, count: usize) {
        self.queue();
        self.pass(count);
        self.sent = self.passed;
    }

    /// Sends bytes of the gateway's own, after all that has been passed.
    pub fn inject(&mut self, bytes: &[u8]) {
        self.queue().extend_from_slice(bytes);
    }

    /// Sends `bytes` in place of the next `count` unread ones.
    pub fn replace(&mut self, count: usize, mut bytes: Vec<u8>) {
        self.discard(count);
        if self.queued.is_empty() {
            self.queued = bytes;
        } else {
            self.queued.append(&mut bytes);
        }
    }

    /// The buffer that [`inject`](Self::inject) appends to, for encoding in place.
    pub fn queue(&mut self) -> &mut Vec<u8> {
        // A queue that is filled as fast as it is sent never gets to be empty.
        if self.queue_sent > self.queued.len() / 2 {
            self.queued.drain(..std::mem::take(&mut self.queue_sent));
        }
        self.queued
            .extend_from_slice(&self.input[self.sent..self.passed]);
        self.sent = self.passed;
        &mut self.queued
    }

    /// Says that a message will be whole once `count` bytes are unread, or else its best estimate.
    ///
    /// The relay buffers past its usual 64 KiB only when told this, against its budget, and times
    /// the peer out if the rest never comes. So call it for every incomplete message, after
    /// checking the declared size, and not for a whole one that is merely being held.
    #[inline]
    pub fn expect(&mut self, count: usize) {
        self.expected = count;
    }
}

/// For the relay, and for tests that stand in for it.
impl Lane {
    /// How many unread bytes the session waits for; zero if it is not in the middle of a message.
    #[inline]
    pub fn expected(&self) -> usize {
        if self.expected > self.unread().len() {
            self.expected
        } else {
            0
        }
    }

    /// The buffer to append arriving bytes to, rid of what has been sent.
    #[inline]
    pub fn input(&mut self) -> &mut Vec<u8> {
        if self.sent > 0 {
            self.input.drain(..self.sent);
            self.passed -= self.sent;
            self.sent = 0;
        }
        &mut self.input
    }

    /// The next bytes to send.
    #[inline]
    pub fn output(&self) -> &[u8] {
        if self.queued.is_empty() {
            &self.input[self.sent..self.passed]
        } else {
            &self.queued[self.queue_sent..]
        }
    }

    /// How many bytes wait to be sent.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.queued.len() - self.queue_sent + self.passed - self.sent
    }

    /// Notes that `count` bytes of [`output`](Self::output) were sent.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        if self.queued.is_empty() {
            self.sent += count;
            return;
        }
        self.queue_sent += count;
        if self.queue_sent == self.queued.len() {
            (self.queued, self.queue_sent) = (Vec::new(), 0);
        }
    }

    /// Forgets all that waits to be sent.
    pub fn drop_output(&mut self) {
        (self.queued, self.queue_sent, self.sent) = (Vec::new(), 0, self.passed);
    }

    /// Everything that waits to be sent, as if it had been.
    pub fn take_output(&mut self) -> Vec<u8> {
        let mut queued = std::mem::take(self.queue());
        queued.split_off(std::mem::take(&mut self.queue_sent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_keeps_the_order_of_the_calls() {
        let mut lane = Lane::default();
        lane.input().extend_from_slice(b"aabbccd");
        lane.pass(2);
        lane.advance(1);
        lane.discard(2);
        lane.inject(b"X");
        lane.pass(2);
        lane.input().push(b'e');
        assert_eq!(lane.backlog(), 4);
        assert_eq!(lane.take_output(), b"aXcc");
        assert_eq!(lane.unread(), b"de");
    }

    #[test]
    fn a_queue_that_never_empties_keeps_only_what_is_unsent() {
        let (mut lane, mut sent) = (Lane::default(), Vec::new());
        lane.inject(b"0");
        for _ in 0..1000 {
            lane.inject(b"10");
            sent.extend_from_slice(&lane.output()[..2]);
            lane.advance(2);
        }
        assert!(lane.queued.len() < 10);
        assert_eq!(sent, b"01".repeat(1000));
    }
}
