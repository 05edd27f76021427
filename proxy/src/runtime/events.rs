//! The wait for sockets.
//!
//! On CPUs that guard the kernel's return addresses, the first return from a function after a
//! system call costs about as much as judging a request. So on Linux the wait is no call into libc,
//! and is inlined into the loop. A read is inlined into the relay for the same reason.

pub(super) use system::Events;

const MOST_EVENTS: usize = 256;

pub struct Event {
    pub token: usize,
    pub can_read: bool,
    pub can_write: bool,
    /// The peer has closed, or the connection has failed.
    pub is_ending: bool,
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::buffer::spare_capacity;
    use rustix::event::epoll::{self, EventFlags as Flags};

    use super::{Event, MOST_EVENTS};

    pub struct Events(Vec<epoll::Event>);

    impl Events {
        pub fn new() -> Self {
            Self(Vec::with_capacity(MOST_EVENTS))
        }

        #[inline(always)]
        pub fn wait(&mut self, poll: &mut mio::Poll) -> impl Iterator<Item = Event> {
            self.0.clear();
            // Only a signal makes it fail, and then there are no events.
            let _ = epoll::wait(poll.registry(), spare_capacity(&mut self.0), None);
            self.0
                .iter()
                .map(|&epoll::Event { flags, data, .. }| Event {
                    token: data.u64() as usize,
                    can_read: flags.contains(Flags::IN),
                    can_write: flags.contains(Flags::OUT),
                    is_ending: flags.intersects(Flags::RDHUP | Flags::HUP | Flags::ERR),
                })
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Event, MOST_EVENTS};

    pub struct Events(mio::Events);

    impl Events {
        pub fn new() -> Self {
            Self(mio::Events::with_capacity(MOST_EVENTS))
        }

        pub fn wait(&mut self, poll: &mut mio::Poll) -> impl Iterator<Item = Event> {
            let _ = poll.poll(&mut self.0, None);
            self.0.iter().map(|event| Event {
                token: event.token().0,
                can_read: event.is_readable(),
                can_write: event.is_writable(),
                is_ending: event.is_read_closed() || event.is_write_closed() || event.is_error(),
            })
        }
    }
}
