//! One run, from the source to the published cache.

use sup_cache::Counts;

use crate::build::{Built, build};
use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::View;
use crate::guard::Objection;
use crate::history::{self, Cause};
use crate::node;
use crate::plan::{Lineage, Plan};
use crate::recorder::Recorder;
use crate::store::{Handover, LiveCache, Store, StoreError, Succession, Writer};
use crate::target::{self, Fetched, Job, TargetReport};
use crate::{rollback, stop};

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Options {
    /// List what would change, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Pass the guard this once, and lift the hold of a rollback
    #[arg(long)]
    pub force: bool,
    /// Publish nothing if any record is refused
    #[arg(long)]
    pub strict: bool,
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
    let writer = store.lock(console)?;
    let mut recorder = Recorder::start(store, &writer, Some(config));
    let outcome = match store.hold() {
        Ok(Some(since)) if !options.force => {
            rollback::maintain(config, store, &writer, console)
                .map(|targets| recorder.note_targets(&targets))
                .unwrap_or_else(|error| console.error(error));
            Err(Error::Held(since))
        }
        Ok(_) => {
            let outcome = attempt(config, store, Some(&writer), options, console);
            if !outcome.as_ref().is_ok_and(|run| !run.verdict.is_stopped()) {
                catch_up(config, store, &writer, console);
            }
            outcome
        }
        Err(error) => Err(error.into()),
    };
    recorder.note_sync(outcome.as_ref());
    recorder.save(console);
    outcome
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

/// Without a `writer`, a dry run.
fn attempt(
    config: &Config,
    store: &Store,
    writer: Option<&Writer>,
    options: Options,
    console: Console,
) -> Result<Run, Error> {
    let Built {
        next,
        directory,
        findings,
        current_users,
        ledger,
    } = build(config, store, console)?;
    let totals = sup_cache::verify(&next.cache).map_err(Error::BuiltBadCache)?;
    let wanted = next.open()?;

    let live = previous(store, &next.cache, console)?;
    let (live_passwords, are_private) = store.live_passwords().unzip();
    let is_same = live.as_ref().is_some_and(|live| live.bytes() == next.cache)
        && live_passwords == next.passwords;
    let (plan, objections) = if is_same {
        (Plan::default(), Vec::new())
    } else {
        let old = live
            .as_ref()
            .map(|live| View::open(live.bytes(), live_passwords.as_deref()));
        let lineage = ledger.as_ref().map(|it| Lineage::of(&it.book));
        let plan = Plan::between(
            old.transpose()?.as_ref(),
            &wanted,
            &lineage.unwrap_or_default(),
        )?;
        let objections = config.guard.objections(&plan.stakes, current_users);
        (plan, objections)
    };
    let has_baseline = live.is_some();
    let is_served =
        live.is_some_and(|live| live.check_access().is_ok()) && are_private != Some(false);

    let commit_ledger = || match ledger.zip(writer) {
        Some((ledger, writer)) => ledger.commit(writer),
        None => Ok(()),
    };
    let lifts_hold = options.force && matches!(store.hold(), Ok(Some(_)));
    let log_lines = |is_published: bool| {
        let last = store.record_to_update().generation;
        let remarks = remarks(&objections, lifts_hold, !has_baseline && last > 0);
        let cause = if options.force {
            Cause::ForcedSync
        } else {
            Cause::Sync
        };
        history::lines(
            last.saturating_add(is_published.into()),
            cause,
            remarks,
            &plan,
        )
    };

    let job = Job {
        fetched: Some(Fetched {
            directory: &directory,
            findings: &findings,
        }),
        ..Job::of_cache(&wanted, &plan, store, writer)
    };

    // From here on the run writes.
    stop::defer();
    let verdict = if options.strict && findings.iter().any(Finding::is_refusal) {
        Verdict::StoppedByStrict
    } else if !objections.is_empty() && !options.force {
        Verdict::StoppedByGuard
    } else if is_same && is_served {
        commit_ledger()?;
        Verdict::Unchanged
    } else if let Some(writer) = writer {
        let handover = Handover {
            succession: if has_baseline && !is_same {
                Succession::Advance
            } else {
                Succession::Repair
            },
            log_lines: log_lines(true),
        };
        let drafts = writer.write_drafts(&next, &handover)?;
        config.targets.announce(&config.node, job)?;
        // After the writes that can fail, and before any id that it gives out can be used.
        commit_ledger()?;
        writer.put_in_place(drafts)?;
        Verdict::Published
    } else {
        Verdict::DryRun
    };
    if let Some(writer) = writer.filter(|_| lifts_hold && !verdict.is_stopped()) {
        if verdict == Verdict::Unchanged {
            writer.log(&log_lines(false));
        }
        writer
            .lift_hold()
            .unwrap_or_else(|error| console.error(error));
    }
    let targets = if verdict.is_stopped() {
        Vec::new()
    } else {
        config.targets.apply(&config.node, job)
    };
    Ok(Run {
        verdict,
        plan,
        findings,
        totals,
        objections,
        targets,
    })
}

/// What the log says of a run as a whole.
fn remarks(objections: &[Objection], lifts_hold: bool, is_rebuilt: bool) -> Vec<String> {
    let passed = |objection| format!("passed the guard, although {objection}");
    let mut remarks = Vec::from_iter(objections.iter().map(passed));
    remarks.extend(lifts_hold.then(|| "lifted the hold of the rollback".into()));
    let rebuilt = "the cache was missing or damaged, so everyone counts as added";
    remarks.extend(is_rebuilt.then(|| rebuilt.into()));
    remarks
}

/// The live cache, unless there is none that could be compared with.
fn previous(store: &Store, next: &[u8], console: Console) -> Result<Option<LiveCache>, StoreError> {
    let checked = store.live().and_then(|live| match live {
        Some(live) if live.bytes() != next => live.verify().map(|_| Some(live)),
        same_or_none => Ok(same_or_none),
    });
    match checked {
        Err(StoreError::Flawed { path, flaw }) => {
            let path = path.display();
            console.warn(format_args!(
                "{path} is unusable, so the guard has nothing to compare with: {flaw}"
            ));
            Ok(None)
        }
        other => other,
    }
}
