//! `sync --every`: one run after another, until a signal ends it. And `sync --while-busy`.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use sup_engine::Options;
use sup_net::backoff::{Backoff, Jitter};
use tracing::error;

use super::runs::{Answer, Runs, show_with_error};
use super::sync_output::SyncOutput;
use crate::context::Context;
use crate::error::Error;
use crate::signals;

/// Backing off stops here, so that a revocation does not wait long once the source is back.
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
const JITTER: Jitter = Jitter::EitherWay(0.1);

pub fn run(
    interval: Duration,
    options: Options,
    output: SyncOutput,
    context: &Context,
) -> Result<(), Error> {
    // However many arrive during a run, one reload serves them all.
    let ((reload, reloads), own) = (mpsc::sync_channel(1), context.clone());
    let work = move || repeat(interval, options, output, &reloads, &own);
    signals::run_until_stopped(&context.engine.shutdown, || _ = reload.try_send(()), work)
}

fn repeat(
    interval: Duration,
    options: Options,
    output: SyncOutput,
    reloads: &Receiver<()>,
    context: &Context,
) -> Result<(), Error> {
    let (mut config, mut failures) = (output.load_config()?, 0_u32);
    let mut runs = Runs::new(output, context);
    while !context.engine.shutdown.is_requested() {
        failures = match runs.start(&config, options, show_with_error) {
            Answer::Cancelled => break,
            Answer::Given => 0,
            Answer::Failed => failures.saturating_add(1),
        };
        while runs.next_ending(Duration::ZERO).is_some() {}

        if reloads.recv_timeout(pause(interval, failures)).is_ok() {
            match context.load_own_config() {
                Ok(reloaded) => {
                    config = reloaded;
                    runs.output().start_again();
                }
                Err(error) => error!("the old configuration stays: {error}"),
            }
        }
    }
    Ok(())
}

/// One sync, and more for as long as a target is being updated. The exit status is the first one's.
pub fn while_busy(
    interval: Duration,
    options: Options,
    output: SyncOutput,
    context: &Context,
) -> Result<(), Error> {
    let (config, mut outcome) = (output.load_config()?, Ok(()));
    let mut runs = Runs::new(output, context);
    runs.start(&config, options, |output, outcome| {
        output.show(&outcome);
        outcome?.into_result()
    });
    let mut doublings = 0_u32;
    while !runs.have_all_ended() {
        if let Some(ending) = runs.next_ending(pause(interval, doublings)) {
            outcome = outcome.and(ending);
            continue;
        }
        // Or runs whose targets always outlast the pause would keep each other going for ever.
        doublings = doublings.saturating_add(runs.has_first_ended().into());
        let config = runs.output().load_config();
        match config {
            Ok(config) => _ = runs.start(&config, options, show_with_error),
            Err(error) => error!("{error}"),
        }
    }
    Ok(outcome?)
}

/// `interval`, doubled for each of the failures in a row.
pub fn pause(interval: Duration, failures: u32) -> Duration {
    Backoff::doubling(interval, LONGEST_BACKOFF, JITTER).after(failures as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_double_the_pause_up_to_five_minutes_or_the_interval() {
        for (interval, failures, expected) in [
            (60, 0, 60.0),
            (60, 1, 120.0),
            (60, 2, 240.0),
            (60, 3, 300.0),
            (60, u32::MAX, 300.0),
            (3600, 5, 3600.0),
        ] {
            let share = pause(Duration::from_secs(interval), failures).as_secs_f64() / expected;
            assert!((0.899..1.101).contains(&share), "{failures}: {share}");
        }
    }
}
