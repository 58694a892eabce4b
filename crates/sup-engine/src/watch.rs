//! What wakes `sync --watch`. It only wakes: each sync finds out for itself what has changed, so a
//! lost or a false signal costs time, and never gives a wrong answer.

use std::time::{Duration, Instant};

use sup_io::failure::Failure;

use crate::shutdown::Shutdown;

pub trait Watch {
    /// Returns as soon as a sync may find something new, and otherwise by `until` or on a shutdown.
    /// What happens between two calls counts too. One that has just connected gives `News`, since it
    /// cannot know what it has missed. After an error it is dropped, and another takes its place.
    fn wait(&mut self, until: Instant, shutdown: &Shutdown) -> Result<Signal, Failure>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    News,
    Nothing,
}

/// Asks for a marker at intervals, and has news when that differs from the last one.
pub struct Poll<T, F> {
    interval: Duration,
    ask: F,
    last: Option<T>,
    due: Instant,
}

impl<T: PartialEq, F: FnMut(&Shutdown) -> Result<T, Failure>> Poll<T, F> {
    pub fn new(interval: Duration, ask: F) -> Self {
        Self {
            interval,
            ask,
            last: None,
            due: Instant::now(),
        }
    }
}

impl<T: PartialEq, F: FnMut(&Shutdown) -> Result<T, Failure>> Watch for Poll<T, F> {
    fn wait(&mut self, until: Instant, shutdown: &Shutdown) -> Result<Signal, Failure> {
        loop {
            shutdown.sleep_until(self.due.min(until));
            if shutdown.is_requested() || self.due > until.max(Instant::now()) {
                return Ok(Signal::Nothing);
            }
            let marker = Some((self.ask)(shutdown)?);
            self.due = Instant::now() + self.interval;
            if marker != self.last {
                self.last = marker;
                return Ok(Signal::News);
            }
            if Instant::now() >= until {
                return Ok(Signal::Nothing);
            }
        }
    }
}
