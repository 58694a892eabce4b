//! One run, from the source to the published cache.

use sup_cache::Counts;

use crate::build::build;
use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::View;
use crate::guard::Objection;
use crate::plan::Plan;
use crate::store::{LiveCache, Store, StoreError};
use crate::target::TargetReport;

#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    /// List what would change, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Pass the guard this once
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
    pub fn is_stopped(self) -> bool {
        matches!(self, Self::StoppedByStrict | Self::StoppedByGuard)
    }
}

impl Run {
    /// The error that the exit status is to show, if there is one.
    pub fn into_result(self) -> Result<(), Error> {
        match self.verdict {
            Verdict::StoppedByGuard => return Err(Error::Guard(self.objections)),
            Verdict::StoppedByStrict => {
                return Err(Error::Strict(
                    self.findings.iter().filter(|it| it.is_refusal()).count(),
                ));
            }
            Verdict::Published | Verdict::Unchanged | Verdict::DryRun => {}
        }
        let failures = self
            .targets
            .into_iter()
            .filter_map(|TargetReport { name, changes }| {
                changes
                    .err()
                    .map(|error| format!("[target.{name}] failed: {error}"))
            });
        match Vec::from_iter(failures).join("; ") {
            failures if failures.is_empty() => Ok(()),
            failures => Err(Error::Targets(failures)),
        }
    }
}

pub fn run(
    config: &Config,
    store: &Store,
    options: Options,
    console: Console,
) -> Result<Run, Error> {
    // A dry run only reads, so it needs no lock and no privilege.
    let writer = (!options.dry_run)
        .then(|| store.lock(console))
        .transpose()?;
    let (next, findings) = build(config, console)?;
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
        let plan = Plan::between(old.transpose()?.as_ref(), &wanted)?;
        let objections = config.guard.objections(&plan.stakes, totals.users);
        (plan, objections)
    };
    let is_served =
        live.is_some_and(|live| live.check_access().is_ok()) && are_private != Some(false);

    let verdict = if options.strict && findings.iter().any(Finding::is_refusal) {
        Verdict::StoppedByStrict
    } else if !objections.is_empty() && !options.force {
        Verdict::StoppedByGuard
    } else if is_same && is_served {
        Verdict::Unchanged
    } else if let Some(writer) = &writer {
        let drafts = writer.write_drafts(&next)?;
        writer.put_in_place(drafts)?;
        Verdict::Published
    } else {
        Verdict::DryRun
    };
    let targets = if verdict.is_stopped() {
        Vec::new()
    } else {
        config.targets.apply(&wanted, writer.as_ref())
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
