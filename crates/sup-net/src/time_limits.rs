//! How long a source or a target may take over the network.

use std::time::Duration;

use sup_config::{ConfigError, Section};

use crate::error::NetError;
use crate::runtime::{self, OnShutdown};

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

    /// Runs `work` to its end or to the deadline.
    pub fn run<T, E: From<NetError>>(
        &self,
        on_shutdown: OnShutdown<'_>,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let limited = async { tokio::time::timeout(self.deadline, work).await };
        runtime::run(on_shutdown, limited)?.map_err(|_| NetError::Deadline(self.deadline))?
    }
}
