//! Ending a process that runs again and again: at once while it waits or reads its source, but only
//! after a run that has begun to write.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sup_store::RunMark;
use tokio_util::sync::CancellationToken;

use crate::error::RunError;

#[derive(Clone, Default)]
pub struct Shutdown(Arc<Shared>);

#[derive(Default)]
struct Shared {
    token: CancellationToken,
    is_writing: Mutex<bool>,
    has_finished: Condvar,
    /// Of a run that has not begun to write, and after how long it counts as stuck.
    reading: Mutex<Option<(RunMark, Duration)>>,
}

impl Shutdown {
    /// Cancels the read of a source. Once this returns, no run is writing and none will begin to.
    pub fn request(&self) {
        let mut is_writing = self.is_writing();
        self.0.token.cancel();
        if let Some((mark, stuck_after)) = self.reading().take() {
            mark.withdraw(stuck_after);
        }
        while *is_writing {
            let woken = self.0.has_finished.wait(is_writing);
            is_writing = woken.unwrap_or_else(PoisonError::into_inner);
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
        let is_writing = self.is_writing();
        match (*is_writing, self.is_requested()) {
            (true, _) => {}
            (false, true) => mark.withdraw(stuck_after),
            (false, false) => *self.reading() = Some((mark, stuck_after)),
        }
    }

    /// From here a request waits for `finish_run`.
    pub(crate) fn begin_writing(&self) -> Result<(), RunError> {
        let mut is_writing = self.is_writing();
        if !*is_writing && self.is_requested() {
            return Err(RunError::Cancelled);
        }
        *is_writing = true;
        *self.reading() = None;
        Ok(())
    }

    /// To be called once a run's outcome has been printed.
    pub fn finish_run(&self) {
        *self.is_writing() = false;
        self.0.has_finished.notify_all();
    }

    fn reading(&self) -> MutexGuard<'_, Option<(RunMark, Duration)>> {
        (self.0.reading.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    fn is_writing(&self) -> MutexGuard<'_, bool> {
        (self.0.is_writing.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn no_run_begins_to_write_after_a_request() {
        let shutdown = Shutdown::default();
        shutdown.request();
        assert!(matches!(shutdown.begin_writing(), Err(RunError::Cancelled)));
    }

    #[test]
    fn a_request_waits_for_a_run_that_is_writing() {
        let shutdown = Shutdown::default();
        shutdown.begin_writing().unwrap();
        thread::scope(|scope| {
            let request = scope.spawn(|| shutdown.request());
            while !shutdown.is_requested() {
                thread::yield_now();
            }
            assert!(shutdown.begin_writing().is_ok());
            assert!(!request.is_finished());
            shutdown.finish_run();
        });
    }
}
