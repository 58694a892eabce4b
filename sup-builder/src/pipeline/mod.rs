//! One run, from the source to the published cache.

mod attempt;
mod follower;
mod inputs;
mod reading;
mod recent;

use std::time::Duration;

use sup_cache::Counts;

use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::View;
use crate::guard::Objection;
use crate::node;
use crate::plan::Plan;
use crate::recorder::Recorder;
use crate::store::{Store, Writer};
use crate::target::{self, Job, TargetReport};
use crate::{rollback, stop};
use attempt::attempt;

/// Nobody can tell when `serve` will run, so a `sync` that meets it has made no mistake.
const PATIENCE_BESIDE_SERVE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Options {
    /// List what would change, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Pass the guard this once, and lift the hold of a rollback
    #[arg(long)]
    pub force: bool,
    /// Read the whole source, even if its change marker says that nothing has changed
    #[arg(long)]
    pub full: bool,
    /// Publish nothing if any record is refused
    #[arg(long)]
    pub strict: bool,
    /// `serve` has started it.
    #[arg(skip)]
    pub is_for_pushes: bool,
}

/// A run that got as far as a plan.
pub struct Run {
    pub verdict: Verdict,
    pub plan: Plan,
    pub findings: Vec<Finding>,
    /// Of the new cache, published or not.
    pub totals: Counts,
    /// The guard's, even if `--force` passed them.
    pub objections: Vec<Objection>,
    /// Empty if the run was stopped.
    pub targets: Vec<TargetReport>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Published,
    Unchanged,
    /// A real run would have published.
    DryRun,
    StoppedByStrict,
    StoppedByGuard,
}

impl Verdict {
    /// For scripts.
    pub fn word(self) -> &'static str {
        match self {
            Self::Published => "published",
            Self::Unchanged => "unchanged",
            Self::DryRun => "dry-run",
            Self::StoppedByStrict => "stopped-by-strict",
            Self::StoppedByGuard => "stopped-by-guard",
        }
    }

    pub fn is_stopped(self) -> bool {
        matches!(self, Self::StoppedByStrict | Self::StoppedByGuard)
    }
}

impl Run {
    pub fn refusals(&self) -> usize {
        self.findings.iter().filter(|it| it.is_refusal()).count()
    }

    /// The error that the exit status is to show, if there is one.
    pub fn error(&self) -> Option<Error> {
        match self.verdict {
            Verdict::StoppedByGuard => Some(Error::Guard(self.objections.clone())),
            Verdict::StoppedByStrict => Some(Error::Strict(self.refusals())),
            Verdict::Published | Verdict::Unchanged | Verdict::DryRun => {
                target_failure(&self.targets)
            }
        }
    }

    pub fn into_result(self) -> Result<(), Error> {
        self.error().map_or(Ok(()), Err)
    }
}

pub fn target_failure(targets: &[TargetReport]) -> Option<Error> {
    let failures = targets
        .iter()
        .filter_map(|it| Some(target::failure(it.name, &it.error()?)));
    let failures = Vec::from_iter(failures);
    (!failures.is_empty()).then(|| Error::Targets(failures.join("; ")))
}

pub fn run(
    config: &Config,
    store: &Store,
    options: Options,
    console: Console,
) -> Result<Run, Error> {
    // A dry run only reads, so it needs no lock and no privilege.
    if options.dry_run {
        if let (Ok(Some(since)), false) = (store.hold(), options.force) {
            console.warn(Error::Held(since));
        }
        return attempt(config, store, None, options, console);
    }
    let is_beside_serve = config.source.is_pushed() && !options.is_for_pushes;
    let _turn = is_beside_serve.then(|| store.take_turn()).transpose()?;
    let writer = match config.source.is_pushed() {
        true => store.lock_within(PATIENCE_BESIDE_SERVE, console)?,
        false => store.lock(console)?,
    };
    let mut recorder = Recorder::start(store, &writer, Some(config));
    let outcome = match store.hold() {
        Ok(Some(since)) if !options.force => {
            as_last_synced(config, store, |config| {
                rollback::maintain(config, store, &writer, console)
                    .map(|targets| recorder.note_targets(&targets))
                    .unwrap_or_else(|error| console.error(error));
            });
            Err(Error::Held(since))
        }
        Ok(_) => {
            let outcome = attempt(config, store, Some(&writer), options, console);
            if !outcome.as_ref().is_ok_and(|run| !run.verdict.is_stopped()) {
                as_last_synced(config, store, |config| {
                    catch_up(config, store, &writer, console)
                });
            }
            outcome
        }
        Err(error) => Err(error.into()),
    };
    match follower::keep_expiry(config, store, &writer) {
        Ok(stamp) => recorder.note_snapshot(stamp),
        Err(error) => console.error(error),
    }
    recorder.note_sync(outcome.as_ref());
    recorder.save(console);
    outcome
}

/// Does nothing where the cluster's defaults are unknown, since each switch would seem to be off.
fn as_last_synced(config: &Config, store: &Store, act: impl FnOnce(&Config)) {
    if !config.source.is_snapshot() {
        act(config);
    } else if let Some(Ok(config)) = config.kept_defaults(store).map(|it| config.under(&it)) {
        act(&config);
    }
}

/// What an interrupted run has published must take effect on the node, even if the runs after it
/// fail or are stopped.
fn catch_up(config: &Config, store: &Store, writer: &Writer, console: Console) {
    let live = store.served().ok().filter(|live| live.verify().is_ok());
    let Some(Ok(wanted)) = live.as_ref().map(|live| View::open(live.bytes(), None)) else {
        return;
    };
    stop::defer();
    let plan = Plan::default();
    let Some(report) = node::follow(
        &config.node,
        Job::of_cache(&wanted, &plan, store, Some(writer)),
    ) else {
        return;
    };
    for change in &report.changes {
        console.warn(format_args!("left over from an earlier run: {change}"));
    }
    if let Some(error) = report.error() {
        console.error(target::failure(report.name, &error));
    }
}
