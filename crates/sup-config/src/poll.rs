//! `poll`, which every source has that `sync --watch` may have to ask.

use std::time::Duration;

use crate::error::ConfigError;
use crate::lazy::Lazy;
use crate::value::Time;

keys! {
    /// Polling
    pub struct PollKeys {
        /// How often [`sync --watch`](../guides/watch.md) asks the source, where that cannot tell
        /// it of a change. It syncs once a minute in any case.
        /// Default: [by source](../guides/watch.md#how-it-hears-of-a-change)
        poll: Lazy<Time>,
    }
}

impl PollKeys {
    pub fn is_set(&self) -> bool {
        self.poll.is_set()
    }

    pub fn or(&self, default: Duration) -> Result<Duration, ConfigError> {
        Ok(self.poll.or(format!("{}s", default.as_secs()))?.0)
    }
}
