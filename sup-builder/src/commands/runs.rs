//! Syncs that overlap: each finishes its targets on a thread, so that the next can publish meanwhile.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use sup_engine::{Options, Run, RunError};
use sup_store::StoreError;

use super::sync_output::SyncOutput;
use crate::config::Config;
use crate::context::Context;
use crate::forwarding::{AFTER_A_SYNC, forward};

/// With the run's number.
type Ending = (u64, thread::Result<Result<(), RunError>>);

pub struct Runs {
    context: Context,
    output: Arc<Mutex<SyncOutput>>,
    endings: (Sender<Ending>, Receiver<Ending>),
    started: u64,
    unfinished: BTreeSet<u64>,
}

/// What a run has had from its upstream.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    /// Or it was not asked.
    Given,
    Failed,
    Cancelled,
}

/// Prints a run, and gives the error that is left to report.
pub type Show = fn(&mut SyncOutput, Result<Run, RunError>) -> Result<(), RunError>;

impl Runs {
    pub fn new(output: SyncOutput, context: &Context) -> Self {
        Self {
            context: context.clone(),
            output: Arc::new(output.into()),
            endings: mpsc::channel(),
            started: 0,
            unfinished: BTreeSet::new(),
        }
    }

    pub fn output(&self) -> MutexGuard<'_, SyncOutput> {
        self.output.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once it has published.
    pub fn start(&mut self, config: &Config, options: Options, show: Show) -> Answer {
        let (unfinished, watchdog) = self.context.publish(config, options);
        let answer = match unfinished.error() {
            Some(RunError::Cancelled) => return Answer::Cancelled,
            None | Some(RunError::Held(_) | RunError::Store(StoreError::Busy(_))) => Answer::Given,
            Some(_) => Answer::Failed,
        };
        let (output, ended) = (Arc::clone(&self.output), self.endings.0.clone());
        let (number, has_targets) = (self.started, unfinished.has_targets());
        let (store, sockets) = (self.context.store.clone(), config.log.clone());
        let reporter = config.reporter();
        let finish = move || {
            let output = || output.lock().unwrap_or_else(PoisonError::into_inner);
            let ending = panic::catch_unwind(AssertUnwindSafe(|| {
                let _watchdog = watchdog;
                let ending = unfinished.finish(|outcome| show(&mut output(), outcome));
                crate::receipts::post(&store, reporter, false);
                forward(&store, Some(&sockets), AFTER_A_SYNC);
                ending
            }));
            let _ = ended.send((number, ending));
        };
        self.started += 1;
        self.unfinished.insert(number);
        match has_targets {
            true => sup_io::parallel::in_background(finish),
            false => finish(),
        }
        answer
    }

    pub fn have_all_ended(&self) -> bool {
        self.unfinished.is_empty()
    }

    pub fn has_first_ended(&self) -> bool {
        !self.unfinished.contains(&0)
    }

    /// The outcome of the next run to end, unless none does in time.
    pub fn next_ending(&mut self, patience: Duration) -> Option<Result<(), RunError>> {
        let (number, ending) = self.endings.1.recv_timeout(patience).ok()?;
        self.unfinished.remove(&number);
        Some(ending.unwrap_or_else(|cause| panic::resume_unwind(cause)))
    }
}

/// A `Show` that leaves nothing to report.
pub fn show_with_error(
    output: &mut SyncOutput,
    outcome: Result<Run, RunError>,
) -> Result<(), RunError> {
    output.show(&outcome);
    if let Err(error) = outcome.and_then(Run::into_result) {
        tracing::error!("{error}");
    }
    Ok(())
}
