//! `sync --watch`: a sync whenever the source has news or something runs out, until a signal ends it.

mod alarms;
mod bell;
mod listener;
mod pace;
pub(super) mod supervisor;

use std::time::{Duration, Instant};

use sup_engine::{Configuration, Locking, Options, Run, RunError, Settings};
use sup_io::memory;
use sup_store::Turn;
use tracing::error;

use super::runs::{Answer, Runs};
use super::sync_output::SyncOutput;
use crate::config::Config;
use crate::context::Context;
use crate::error::Error;
use crate::{diagnostics, signals};
use bell::Bell;
use listener::Listeners;
use pace::Pace;
use supervisor::Supervisor;

/// While targets are at work, the loop looks at first this often whether they have failed.
const FIRST_LOOK: Duration = Duration::from_millis(100);
const LONGEST_LOOK: Duration = Duration::from_secs(5);
/// A run's last threads have freed what they held by then.
const TIDY_AFTER: Duration = Duration::from_secs(1);

pub fn run(options: Options, output: SyncOutput, context: &Context) -> Result<(), Error> {
    let options = Options {
        is_watching: true,
        locking: Locking::Wait,
        ..options
    };
    let bell = Bell::default();
    let (own_bell, own) = (bell.clone(), context.clone());
    let work = move || {
        memory::tune();
        diagnostics::say_once();
        let mut config = Some(output.load_config()?);
        let mut watcher = Watcher {
            options,
            runs: Runs::new(output.only_news(), &own),
            context: &own,
            bell: own_bell,
            pace: Pace::default(),
            supervisor: Supervisor::start(),
            presence: None,
            has_alarms: false,
        };
        while let Some(current) = config {
            config = watcher.follow(&current);
        }
        Ok(())
    };
    signals::run_until_stopped(&context.engine.shutdown, || bell.ring_to_reload(), work)
}

struct Watcher<'a> {
    options: Options,
    context: &'a Context,
    runs: Runs,
    bell: Bell,
    pace: Pace,
    supervisor: Supervisor,
    /// Tells other syncs that they run beside this one.
    presence: Option<Turn>,
    has_alarms: bool,
}

impl Watcher<'_> {
    /// Until there is another configuration, which it gives, or a shutdown.
    fn follow(&mut self, config: &Config) -> Option<Config> {
        let mut listener = Listeners::new(config.input.feeds(), &self.context.store);
        while self.sync(config) != Answer::Cancelled {
            self.rest(&mut listener, &config.settings);
            if self.context.engine.shutdown.is_requested() {
                break;
            }
            if let Some(reloaded) = self.reload(config) {
                return Some(reloaded);
            }
        }
        None
    }

    fn sync(&mut self, config: &Config) -> Answer {
        let store = &self.context.store;
        if !store.is_watched() {
            // The sync reports whatever is wrong with the folder.
            self.presence = store.begin_watching().ok().flatten();
        }
        if !self.has_alarms {
            self.has_alarms = true;
            alarms::start(store, &self.bell);
        }
        (self.supervisor).expect_by(Instant::now() + config.settings.stuck_after);
        let answer = self.runs.start(config, self.options, show);
        self.pace.note_run(answer == Answer::Failed, Instant::now());
        self.supervisor.ready();
        answer
    }

    /// Until a sync is due.
    fn rest(&mut self, listener: &mut Listeners<'_>, settings: &Settings) {
        let upkeep = settings.targets.iter().filter_map(|it| it.upkeep()).min();
        let (shutdown, began) = (&self.context.engine.shutdown, Instant::now());
        let mut tidy_at = Some(began + TIDY_AFTER);
        loop {
            let now = Instant::now();
            while let Some(ending) = self.runs.next_ending(Duration::ZERO) {
                self.pace.note_ending(ending.is_err(), now);
                tidy_at = Some(now + TIDY_AFTER);
            }
            if tidy_at.take_if(|it| *it <= now).is_some() {
                memory::give_back();
            }
            let interval = listener.poll().into_iter().chain(upkeep).min();
            let (due, wait) = (self.pace.due(interval), self.bell.wait(shutdown));
            if due <= now || wait.is_requested() {
                return;
            }
            let look = (now - began).clamp(FIRST_LOOK, LONGEST_LOOK);
            let look = (!self.runs.have_all_ended()).then_some(now + look);
            let until = [look, tidy_at].into_iter().flatten().fold(due, Ord::min);
            self.supervisor.expect_by(until + settings.stuck_after);
            if listener.hears(until, &wait) {
                let start = self.pace.note_news(Instant::now());
                if start > Instant::now() {
                    wait.sleep_until(start);
                    // This run serves whatever has come meanwhile.
                    listener.hears(start, &wait);
                }
                return;
            }
        }
    }

    /// Even without SIGHUP: with an old configuration, this would undo the work of a `sync` beside it.
    fn reload(&mut self, config: &Config) -> Option<Config> {
        let is_asked = self.bell.answer();
        // A pipe cannot be read twice.
        if !is_asked && !self.context.config_file.is_file() {
            return None;
        }
        if is_asked {
            diagnostics::say_again();
        }
        let reloaded = self.context.load_own_config();
        let reloaded = reloaded.inspect_err(|error| error!("the old configuration stays: {error}"));
        let is_new = |it: &Config| is_asked || it.as_written() != config.as_written();
        let reloaded = reloaded.ok().filter(is_new)?;
        self.runs.output().start_again();
        Some(reloaded)
    }
}

/// Gives an error only if another try may mend it.
fn show(output: &mut SyncOutput, outcome: Result<Run, RunError>) -> Result<(), RunError> {
    output.show(&outcome);
    let Err(error) = outcome.and_then(Run::into_result) else {
        return Ok(());
    };
    error!("{error}");
    match error.cause() {
        RunError::Guard(..)
        | RunError::SourceRefused(_)
        | RunError::Strict(_)
        | RunError::Held(_) => Ok(()),
        _ => Err(error),
    }
}
