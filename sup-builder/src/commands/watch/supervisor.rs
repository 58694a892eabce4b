//! Tells systemd that the first sync is over, and that the loop is not hung.

use std::env;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use sd_notify::NotifyState;
use tracing::error;

pub struct Supervisor {
    /// By when the loop must have come round again.
    deadline: Arc<Mutex<Option<Instant>>>,
    is_ready: bool,
}

impl Supervisor {
    /// A thread answers the watchdog, since an honest sync may outlast any `WatchdogSec`.
    pub fn start() -> Self {
        let deadline = Arc::new(Mutex::new(None::<Instant>));
        let limit = (env::var("WATCHDOG_USEC").ok()).and_then(|it| it.parse().ok());
        if let Some(limit) = limit.filter(|it| *it > 0).map(Duration::from_micros) {
            let deadline = Arc::clone(&deadline);
            let answer = move || {
                loop {
                    let deadline = *deadline.lock().unwrap_or_else(PoisonError::into_inner);
                    match deadline.is_none_or(|it| Instant::now() < it) {
                        true => notify(NotifyState::Watchdog),
                        false => error!("stuck for longer than [status] stuck_after"),
                    }
                    thread::sleep(limit / 3);
                }
            };
            if let Err(cause) = thread::Builder::new().spawn(answer) {
                error!("cannot answer systemd's watchdog: {cause}");
            }
        }
        Self {
            deadline,
            is_ready: false,
        }
    }

    pub fn expect_by(&self, deadline: Instant) {
        *self.deadline.lock().unwrap_or_else(PoisonError::into_inner) = Some(deadline);
    }

    /// Whatever became of the sync: a restart would not bring back a source that is down.
    pub fn ready(&mut self) {
        if !self.is_ready {
            self.is_ready = true;
            notify(NotifyState::Ready);
        }
    }
}

fn notify(state: NotifyState<'_>) {
    sd_notify::notify(&[state]).unwrap_or_else(|cause| error!("cannot reach systemd: {cause}"));
}
