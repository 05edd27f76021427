//! How anything but a socket wakes a task, from any thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Wake, Waker};

use parking_lot::Mutex;

pub(super) struct Inbox {
    woken: Mutex<Vec<Arc<Note>>>,
    /// Ends the worker's wait for sockets.
    bell: mio::Waker,
}

struct Note {
    task: usize,
    is_in_inbox: AtomicBool,
    inbox: Arc<Inbox>,
}

impl Inbox {
    pub fn new(bell: mio::Waker) -> Arc<Self> {
        let woken = Mutex::default();
        Arc::new(Self { woken, bell })
    }

    #[cold]
    pub fn waker(self: &Arc<Self>, task: usize) -> Waker {
        Waker::from(Arc::new(Note {
            task,
            is_in_inbox: AtomicBool::new(false),
            inbox: Arc::clone(self),
        }))
    }

    #[cold]
    pub fn empty_into(&self, tasks: &mut Vec<usize>) {
        for note in self.woken.lock().drain(..) {
            // A swap, so that the task sees what each of its wakers did.
            note.is_in_inbox.swap(false, Ordering::AcqRel);
            tasks.push(note.task);
        }
    }
}

impl Wake for Note {
    fn wake(self: Arc<Self>) {
        if self.is_in_inbox.swap(true, Ordering::AcqRel) {
            return;
        }
        let mut woken = self.inbox.woken.lock();
        woken.push(Arc::clone(&self));
        let is_first = woken.len() == 1;
        drop(woken);
        if is_first {
            let _ = self.inbox.bell.wake();
        }
    }
}
