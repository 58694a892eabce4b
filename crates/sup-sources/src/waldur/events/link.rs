//! A session on a thread of its own, so that its heart-beats go on during a sync.

use std::time::Instant;

use sup_engine::Shutdown;
use sup_net::NetError;
use sup_net::runtime::{self, OnShutdown};
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use super::broker::{BrokerError, Session};

/// The session ends when this is dropped.
pub struct Link {
    events: mpsc::Receiver<Result<(), BrokerError>>,
    ending: Shutdown,
}

impl Link {
    pub fn start(mut session: Session) -> Result<Self, NetError> {
        // However many come during a sync, they are one.
        let ((sender, events), ending) = (mpsc::channel(1), Shutdown::default());
        let listen = async move {
            let error = loop {
                match session.next_event().await {
                    Ok(()) => _ = sender.try_send(Ok(())),
                    Err(error) => break error,
                }
            };
            drop(session);
            _ = sender.send(Err(error)).await;
        };
        let token = ending.token().clone();
        runtime::serve(async move { _ = token.run_until_cancelled(listen).await })?;
        Ok(Self { events, ending })
    }

    /// Whether an event has come by `until`.
    pub fn wait(&mut self, until: Instant, shutdown: &Shutdown) -> Result<bool, BrokerError> {
        let next = async { timeout_at(until.into(), self.events.recv()).await };
        match runtime::run(OnShutdown::Cancel(shutdown.token()), next) {
            Ok(Ok(event)) => event.unwrap_or(Err(BrokerError::Silent)).map(|()| true),
            _ => Ok(false),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.ending.request();
    }
}
