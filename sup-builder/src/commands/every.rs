//! `sync --every`: one run after another, until a signal ends it.

use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Context;
use super::sync::{self, Arguments};
use crate::console::Console;
use crate::error::Error;
use crate::pipeline::{self, Run, Verdict};
use crate::store::StoreError;
use crate::{findings, stop};

/// Backing off stops here, so that a revocation does not wait long once the source is back.
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
const JITTER: f64 = 0.1;

pub fn run(interval: Duration, arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let console = context.console;
    // However many arrive during a run, one reload serves them all.
    let (reload, reloads) = mpsc::sync_channel(1);
    listen(reload)?;
    let mut config = sync::load_config(arguments, context)?;
    let (mut failures, mut narrator) = (0_u32, Narrator::default());
    loop {
        let outcome = pipeline::run(&config, &context.store, arguments.options, console);
        narrator.show(&outcome, arguments, console);
        failures = match &outcome {
            // The source answered, or was not asked.
            Ok(_) | Err(Error::Held(_) | Error::Store(StoreError::Busy(_))) => 0,
            Err(_) => failures.saturating_add(1),
        };
        if let Err(error) = outcome.and_then(Run::into_result) {
            console.error(error);
        }
        stop::allow();

        let pause = pause(interval, failures, fastrand::f64());
        if reloads.recv_timeout(pause).is_ok() {
            match context.load_own_config() {
                Ok(reloaded) => (config, narrator) = (reloaded, Narrator::default()),
                Err(error) => console.error(format_args!("the old configuration stays: {error}")),
            }
        }
    }
}

/// Shows run after run, without repeating itself.
#[derive(Default)]
pub struct Narrator {
    last_said: Option<Vec<String>>,
}

impl Narrator {
    pub fn show(&mut self, outcome: &Result<Run, Error>, arguments: &Arguments, console: Console) {
        let said = outcome.as_ref().ok().map(remarks);
        let is_news = said != self.last_said || outcome.as_ref().is_ok_and(has_changed_anything);
        self.last_said = said;
        sync::show(outcome, arguments, is_news, console);
    }
}

/// Acts on SIGTERM and SIGINT, and passes SIGHUP on.
pub fn listen(reload: SyncSender<()>) -> Result<(), Error> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM]).map_err(Error::Signals)?;
    let listener = thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            match signal {
                SIGHUP => _ = reload.try_send(()),
                _ => stop::request(),
            }
        }
    });
    listener.map(drop).map_err(Error::Signals)
}

/// What a run has to say besides its changes.
fn remarks(run: &Run) -> Vec<String> {
    let mut remarks = findings::warnings(&run.findings);
    remarks.extend(run.targets.iter().flat_map(|it| it.warnings.clone()));
    remarks.extend(run.error().map(|error| error.to_string()));
    remarks
}

fn has_changed_anything(run: &Run) -> bool {
    let mut steps = run.targets.iter().flat_map(|target| &target.changes);
    run.verdict == Verdict::Published || steps.next().is_some()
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
