//! One run, from the source to the published cache.

use sup_cache::{Cache, Counts};

use crate::access::{LocalAccounts, Node};
use crate::admit::admit;
use crate::checked::Day;
use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::findings::Finding;
use crate::guard::Objection;
use crate::plan::Plan;
use crate::store::{LiveCache, Store, StoreError};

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
    let totals = sup_cache::verify(&next).map_err(Error::BuiltBadCache)?;

    let live = previous(store, &next, console)?;
    let is_same = live.as_ref().is_some_and(|live| live.bytes() == next);
    let (plan, objections) = if is_same {
        (Plan::default(), Vec::new())
    } else {
        let plan =
            plan(live.as_ref(), &next).map_err(|error| Error::BuiltBadCache(error.into()))?;
        let objections = config.guard.objections(&plan.stakes, totals.users);
        (plan, objections)
    };

    let verdict = if options.strict && findings.iter().any(Finding::is_refusal) {
        Verdict::StoppedByStrict
    } else if !objections.is_empty() && !options.force {
        Verdict::StoppedByGuard
    } else if is_same && live.is_some_and(|live| live.check_access().is_ok()) {
        Verdict::Unchanged
    } else if let Some(writer) = writer {
        writer.publish(&next)?;
        Verdict::Published
    } else {
        Verdict::DryRun
    };
    Ok(Run {
        verdict,
        plan,
        findings,
        totals,
        objections,
    })
}

fn build(config: &Config, console: Console) -> Result<(Vec<u8>, Vec<Finding>), Error> {
    let raw = config.source.fetch(&console.progress())?;
    let (directory, mut findings) = admit(raw, &config.accounts);
    let node = Node {
        access: &config.access,
        rules: &config.accounts,
        local: &LocalAccounts::read()?,
        today: Day::today(),
    };
    let next = node.view(&directory, &mut findings).encode()?;
    findings.sort_unstable();
    Ok((next, findings))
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

fn plan(live: Option<&LiveCache>, next: &[u8]) -> Result<Plan, sup_cache::Error> {
    let old = live.map(|live| Cache::open(live.bytes())).transpose()?;
    Plan::between(old.as_ref(), &Cache::open(next)?)
}
