//! What the network sources share: their time limits, and a place to run.

use std::time::Duration;

use sup_config::{ConfigError, Section};

use crate::error::NetError;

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
    pub fn run<T, E: From<NetError>>(
        &self,
        fetch: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().build().map_err(NetError::Runtime)?;
        let fetched = runtime.block_on(async { tokio::time::timeout(self.deadline, fetch).await });
        // Dropping it would wait for a name lookup that hangs.
        runtime.shutdown_background();
        fetched.map_err(|_| NetError::Deadline(self.deadline))?
    }
}
