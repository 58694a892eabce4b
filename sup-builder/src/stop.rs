//! Ending `sync --every` or `serve` on request: at once while it waits or fetches, however stuck the source
//! is, but only after a run that has begun to write.

use std::process;
use std::sync::{Mutex, MutexGuard, PoisonError};

struct State {
    is_deferred: bool,
    is_requested: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    is_deferred: false,
    is_requested: false,
});

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Exits with status 0, now or at the next `allow`.
pub fn request() {
    let mut state = state();
    state.is_requested = true;
    if !state.is_deferred {
        process::exit(0);
    }
}

pub fn defer() {
    state().is_deferred = true;
}

pub fn allow() {
    let mut state = state();
    state.is_deferred = false;
    if state.is_requested {
        process::exit(0);
    }
}
