//! `sync --every`: one run after another, until a signal ends it.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use sup_engine::{Options, Run, RunError};
use sup_store::StoreError;
use tracing::error;

use super::sync_output::SyncOutput;
use crate::context::Context;
use crate::error::Error;
use crate::signals;

/// Backing off stops here, so that a revocation does not wait long once the source is back.
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
const JITTER: f64 = 0.1;

pub fn run(
    interval: Duration,
    options: Options,
    output: SyncOutput,
    context: &Context,
) -> Result<(), Error> {
    // However many arrive during a run, one reload serves them all.
    let ((reload, reloads), own) = (mpsc::sync_channel(1), context.clone());
    let work = move || repeat(interval, options, output, &reloads, &own);
    signals::run_until_stopped(&context.engine.shutdown, &reload, work)
}

fn repeat(
    interval: Duration,
    options: Options,
    mut output: SyncOutput,
    reloads: &Receiver<()>,
    context: &Context,
) -> Result<(), Error> {
    let (mut config, mut failures) = (output.load_config()?, 0_u32);
    while !context.engine.shutdown.is_requested() {
        let outcome = context.sync(&config, options);
        failures = match &outcome {
            Err(RunError::Cancelled) => break,
            // The source answered, or was not asked.
            Ok(_) | Err(RunError::Held(_) | RunError::Store(StoreError::Busy(_))) => 0,
            Err(_) => failures.saturating_add(1),
        };
        output.show(&outcome);
        if let Err(error) = outcome.and_then(Run::into_result) {
            error!("{error}");
        }
        context.engine.shutdown.finish_run();

        if reloads
            .recv_timeout(pause(interval, failures, fastrand::f64()))
            .is_ok()
        {
            match context.load_own_config() {
                Ok(reloaded) => {
                    config = reloaded;
                    output.start_again();
                }
                Err(error) => error!("the old configuration stays: {error}"),
            }
        }
    }
    Ok(())
}

/// `chance` is from 0 to 1.
pub fn pause(interval: Duration, failures: u32, chance: f64) -> Duration {
    let backed_off = interval.saturating_mul(2_u32.saturating_pow(failures));
    let capped = backed_off.min(LONGEST_BACKOFF.max(interval));
    capped.mul_f64(1.0 + JITTER * (2.0 * chance - 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(interval: u64, failures: u32, chance: f64) -> f64 {
        (pause(Duration::from_secs(interval), failures, chance).as_secs_f64()).round()
    }

    #[test]
    fn the_pause_is_within_a_tenth_of_the_interval() {
        assert_eq!(
            [0.0, 0.5, 1.0].map(|chance| seconds(60, 0, chance)),
            [54.0, 60.0, 66.0]
        );
    }

    #[test]
    fn failures_double_the_pause_up_to_five_minutes_or_the_interval() {
        let pauses = [1, 2, 3, u32::MAX].map(|failures| seconds(60, failures, 0.5));
        assert_eq!(pauses, [120.0, 240.0, 300.0, 300.0]);
        assert_eq!(seconds(3600, 5, 0.5), 3600.0);
    }
}
