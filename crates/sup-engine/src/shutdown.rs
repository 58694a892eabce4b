//! Ending a process that runs again and again: at once while it waits or reads its source, but only
//! after a run that has begun to write.

use std::pin::pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use sup_store::RunMark;
use tokio_util::sync::CancellationToken;

use crate::error::RunError;

#[derive(Clone, Default)]
pub struct Shutdown(Arc<Shared>);

#[derive(Default)]
struct Shared {
    token: CancellationToken,
    /// How many runs are writing.
    writers: Mutex<usize>,
    has_finished: Condvar,
    /// Of a run that has not begun to write, and after how long it counts as stuck.
    reading: Mutex<Option<(RunMark, Duration)>>,
}

/// A request waits until it is dropped, which is once the run's outcome has been printed.
pub(crate) struct Writing(Shutdown);

impl Drop for Writing {
    fn drop(&mut self) {
        *self.0.writers() -= 1;
        self.0.0.has_finished.notify_all();
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Shutdown {
    /// For a wait that may also be ended alone. It ends with this one too.
    pub fn child(&self) -> Self {
        Self(Arc::new(Shared {
            token: self.0.token.child_token(),
            ..Shared::default()
        }))
    }

    /// Or until a request.
    pub fn sleep_until(&self, until: Instant) {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let (mut request, mut cx) = (pin!(self.0.token.cancelled()), Context::from_waker(&waker));
        while request.as_mut().poll(&mut cx).is_pending() && Instant::now() < until {
            thread::park_timeout(until.saturating_duration_since(Instant::now()));
        }
    }

    /// Cancels the read of a source. Once this returns, no run is writing and none will begin to.
    pub fn request(&self) {
        let mut writers = self.writers();
        self.0.token.cancel();
        if let Some((mark, stuck_after)) = self.reading().take() {
            mark.withdraw(stuck_after);
        }
        while *writers > 0 {
            let woken = self.0.has_finished.wait(writers);
            writers = woken.unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub fn is_requested(&self) -> bool {
        self.0.token.is_cancelled()
    }

    /// For what a source waits on. Targets do not heed it, since they run after the writing began.
    pub fn token(&self) -> &CancellationToken {
        &self.0.token
    }

    /// A run that is stopped on request has not failed.
    pub(crate) fn withdraw_on_request(&self, mark: RunMark, stuck_after: Duration) {
        let _writers = self.writers();
        match self.is_requested() {
            true => mark.withdraw(stuck_after),
            false => *self.reading() = Some((mark, stuck_after)),
        }
    }

    pub(crate) fn begin_writing(&self) -> Result<Writing, RunError> {
        let mut writers = self.writers();
        if self.is_requested() {
            return Err(RunError::Cancelled);
        }
        *writers += 1;
        *self.reading() = None;
        Ok(Writing(self.clone()))
    }

    fn reading(&self) -> MutexGuard<'_, Option<(RunMark, Duration)>> {
        (self.0.reading.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    fn writers(&self) -> MutexGuard<'_, usize> {
        (self.0.writers.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_run_begins_to_write_after_a_request() {
        let shutdown = Shutdown::default();
        shutdown.request();
        assert!(matches!(shutdown.begin_writing(), Err(RunError::Cancelled)));
    }

    #[test]
    fn a_request_waits_for_every_run_that_is_writing() {
        let shutdown = Shutdown::default();
        let [first, second] = [(); 2].map(|()| shutdown.begin_writing().unwrap());
        thread::scope(|scope| {
            let request = scope.spawn(|| shutdown.request());
            while !shutdown.is_requested() {
                thread::yield_now();
            }
            drop(second);
            assert!(!request.is_finished());
            drop(first);
        });
    }
}
