//! What the network sources share: their time limits, and a place to run.

use std::time::Duration;

use crate::config::{ConfigError, Section};
use crate::error::Error;

#[derive(Clone, Copy)]
pub struct TimeLimits {
    /// For a connection, and for each reply.
    pub timeout: Duration,
    /// For the whole fetch, since a server that drips replies never trips the timeout.
    pub deadline: Duration,
}

impl TimeLimits {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            timeout: section.get_or("timeout", "30s")?,
            deadline: section.get_or("deadline", "10m")?,
        })
    }

    /// Runs `fetch` to its end or to the deadline.
    pub fn run<T>(&self, fetch: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().build().map_err(Error::Runtime)?;
        let fetched = runtime.block_on(async { tokio::time::timeout(self.deadline, fetch).await });
        // Dropping it would wait for a name lookup that hangs.
        runtime.shutdown_background();
        fetched.map_err(|_| Error::Deadline(self.deadline))?
    }
}
