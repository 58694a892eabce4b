//! What wakes `sync --watch`. It only wakes: each sync finds out for itself what has changed, so a
//! lost or a false signal costs time, and never gives a wrong answer.

use std::time::Instant;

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
