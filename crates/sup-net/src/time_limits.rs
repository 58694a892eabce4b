//! How long a source or a target may take over the network.

use std::time::Duration;

use sup_config::Time;

use crate::error::NetError;
use crate::runtime::{self, OnShutdown};

sup_config::keys! {
    pub(crate) struct TimeLimitKeys {
        /// How long SUP waits for a connection, or for a server that has gone silent.
        timeout: Time = "30s",
        /// How long the whole exchange may take, over all servers and attempts.
        deadline: Time = "10m",
    }
}

#[derive(Clone, Copy)]
pub struct TimeLimits {
    /// For a connection, and for each reply.
    pub timeout: Duration,
    /// For the whole fetch, since a server that drips replies never trips the timeout.
    pub deadline: Duration,
}

impl TimeLimits {
    pub(crate) fn new(keys: &TimeLimitKeys) -> Self {
        Self {
            timeout: keys.timeout.0,
            deadline: keys.deadline.0,
        }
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
