//! Holds a server up at a known point, for as long as a test likes.

use std::sync::{Arc, Condvar, Mutex};

use crate::loopback::wait_until;

/// It begins open.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    is_closed: bool,
    waiting: usize,
}

impl Gate {
    /// For the server.
    pub fn pass(&self) {
        let (state, opened) = &*self.0;
        let mut state = state.lock().unwrap();
        state.waiting += 1;
        opened.wait_while(state, |it| it.is_closed).unwrap().waiting -= 1;
    }

    /// Closes it, and returns once what `start` has set off is waiting at it.
    pub fn catch<T>(&self, start: impl FnOnce() -> T) -> T {
        self.0.0.lock().unwrap().is_closed = true;
        let started = start();
        wait_until("it is at the gate", || self.waiting() > 0);
        started
    }

    pub fn waiting(&self) -> usize {
        self.0.0.lock().unwrap().waiting
    }

    pub fn open(&self) {
        self.0.0.lock().unwrap().is_closed = false;
        self.0.1.notify_all();
        wait_until("all have passed", || self.waiting() == 0);
    }
}
