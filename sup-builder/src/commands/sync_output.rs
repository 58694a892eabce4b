//! What `sync` and `serve` print of each run.

use std::io::Write;
use std::mem;

use sup_engine::{Run, RunError, Verdict};
use sup_model::findings;
use tracing::{error, warn};

use crate::config::Config;
use crate::context::{Context, print};
use crate::diagnostics::{self, ALWAYS};
use crate::error::Error;
use crate::escaping::SafeJson;
use crate::report;

/// Shows run after run, without repeating itself.
pub struct SyncOutput {
    is_dry_run: bool,
    is_json: bool,
    context: Context,
    last_said: Option<Vec<String>>,
    last_error: Option<String>,
    /// Even as JSON.
    shows_only_news: bool,
}

impl SyncOutput {
    pub fn new(is_dry_run: bool, is_json: bool, context: &Context) -> Self {
        Self {
            is_dry_run,
            is_json,
            context: context.clone(),
            last_said: None,
            last_error: None,
            shows_only_news: false,
        }
    }

    /// For runs that come whether or not anybody has asked for one.
    pub fn only_news(self) -> Self {
        Self {
            shows_only_news: true,
            ..self
        }
    }

    /// A configuration that does not load is a failed run, which `status` must know of.
    pub fn load_config(&self) -> Result<Config, Error> {
        Config::load(&self.context.config_file).map_err(|error| {
            let error = RunError::Upstream(error.into());
            if !self.is_dry_run {
                self.context.engine.record_failure(&error);
            }
            self.print(Err(&error), false);
            error.into()
        })
    }

    /// All of a run's output but its error. One that is no news shows only as JSON.
    pub fn show(&mut self, outcome: &Result<Run, RunError>) {
        let mut said = outcome.as_ref().ok().map(remarks);
        // A busy target has said nothing, which does not mean that it has nothing to say any more.
        let is_partial = |run: &Run| run.targets.iter().any(|it| it.is_busy);
        if outcome.as_ref().is_ok_and(is_partial) && self.last_said.is_some() {
            said.clone_from(&self.last_said);
        }
        let is_news = said != self.last_said || outcome.as_ref().is_ok_and(has_changed_anything);
        self.last_said = said;
        let is_new_error = !outcome.as_ref().is_ok_and(is_partial) && self.note_error(outcome);
        if self.shows_only_news && !is_news && !is_new_error {
            return;
        }
        if is_news && let Ok(run) = outcome {
            warn_of(run);
        }
        self.print(outcome.as_ref(), is_news);
    }

    /// Gives whether it differs from the last run's.
    fn note_error(&mut self, outcome: &Result<Run, RunError>) -> bool {
        let error = match outcome {
            Ok(run) => run.error().map(|it| it.to_string()),
            Err(error) => Some(error.to_string()),
        };
        let last = mem::replace(&mut self.last_error, error);
        if last.is_some() && self.last_error.is_none() {
            // Should it come back, that is news.
            diagnostics::say_again();
        }
        last != self.last_error
    }

    /// The next run is shown in full.
    pub fn start_again(&mut self) {
        (self.last_said, self.last_error) = (None, None);
    }

    fn print(&self, outcome: Result<&Run, &RunError>, is_news: bool) {
        let printed = print(|out| match (outcome, self.is_json) {
            (Ok(run), true) => writeln!(SafeJson(out), "{}", report::json(run)),
            (Err(error), true) => writeln!(SafeJson(out), "{}", report::failure_json(error)),
            (Ok(run), false) if is_news && !self.context.is_quiet => {
                report::write_text(run, self.is_dry_run, out)
            }
            (_, false) => Ok(()),
        });
        // The exit status is about the cache, and a lost summary does not change what became of it.
        printed.unwrap_or_else(|error| error!("{error}"));
    }
}

pub fn warn_of(run: &Run) {
    let has_failed = run.verdict.is_stopped();
    for warning in findings::warnings(&run.findings) {
        match has_failed {
            // The warnings are its explanation.
            true => warn!(target: ALWAYS, "{warning}"),
            false => warn!("{warning}"),
        }
    }
    report::warn_of_targets(&run.targets);
    for objection in run.objections.iter().filter(|_| !has_failed) {
        warn!("--force passes the guard, although {objection}");
    }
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
