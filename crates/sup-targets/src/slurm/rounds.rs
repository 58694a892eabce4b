//! Read, compare, apply in batches, read back, until nothing is left to try. sacctmgr's exit status
//! is the same for a failure and for no change, so only the state says what has worked.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::time::Instant;

use sup_engine::{Live, TargetReport};
use sup_io::text::{Printable, some_of};

use super::error::SlurmError;
use super::names::Label;
use super::observed::Observed;
use super::sacctmgr::{Busy, Sacctmgr};
use super::step::{Action, Step};

/// The kernel takes no argument of more than 128 KiB.
const LONGEST_LIST: usize = 100_000;
/// More than it takes to find one bad name among thousands. Beyond it, the names are not the cause.
const MOST_FAILURES_IN_A_ROW: usize = 24;
/// In one error.
const MOST_CAUSES: usize = 5;

/// What has become of the steps so far. None is tried twice in a run.
pub struct Progress {
    started: Instant,
    tried: Vec<Step>,
    seen: HashSet<Step>,
    /// Those that sacctmgr had no complaint about.
    accepted: Vec<Step>,
    /// Removals that wait for jobs to end.
    draining: HashSet<Step>,
    /// Why each has failed, or was not tried.
    complaints: HashMap<Step, Rc<str>>,
    /// The old names of those who could not be renamed.
    rejoined: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Only what places a lock or undoes one.
    Locks,
    All,
}

pub fn run(
    part: Part,
    progress: &mut Progress,
    observed: &mut Observed<'_>,
    sacctmgr: &Sacctmgr<'_>,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), SlurmError> {
    let is_rename = |step: &Step| matches!(step.action, Action::Rename(_));
    let left = loop {
        let (comparison, claims) = (observed.compare(), &observed.claims.users);
        let is_under_lock = |name: &str| {
            claims
                .get(name)
                .is_some_and(|it| comparison.is_under_lock(name, it))
        };
        if part == Part::Locks
            && !claims
                .iter()
                .any(|(name, it)| comparison.is_under_lock(name, it))
        {
            return Ok(());
        }
        let all = comparison.steps();
        let is_of_a_lock =
            |it: &Step| !is_rename(it) && !it.action.is_on_accounts() && is_under_lock(&it.name);
        let due = all
            .iter()
            .filter(|it| part == Part::All || is_of_a_lock(it));
        let mut steps = Vec::from_iter(due.filter(|it| !progress.seen.contains(it)).cloned());
        steps.retain(|step| {
            let obstacle = observed.obstacle_to(step);
            (progress.complaints).extend(obstacle.map(|why| (step.clone(), why.into())));
            obstacle.is_none()
        });
        // Everything else goes by name.
        if steps.iter().any(is_rename) {
            steps.retain(is_rename);
        }
        progress.seen.extend(steps.iter().cloned());
        let renamed = HashSet::<_>::from_iter(observed.renamed().map(|(old, _)| old));
        let barred = steps
            .iter()
            .filter(|it| matches!(it.action, Action::Bar(_)));
        let rejoined = barred.filter(|it| {
            renamed.contains(&*it.name) && !observed.compare().will_be_renamed(&it.name)
        });
        progress.rejoined.extend(rejoined.map(|it| it.name.clone()));
        hold_back_the_busy(&mut steps, observed, sacctmgr, progress, report);
        for step in &steps {
            observed
                .claims
                .announce(step, &observed.desired, &observed.state);
        }
        observed.save(sacctmgr, live)?;
        if steps.is_empty() {
            break all;
        }

        if live.writer().is_some() {
            let may_yield = || part == Part::All && live.is_superseded();
            let applied = apply(&steps, observed, sacctmgr, may_yield, progress);
            observed.save(sacctmgr, live)?;
            if let Err(SlurmError::Superseded) = applied {
                (report.changes).extend(progress.accepted.iter().map(Step::to_string));
            }
            applied?;
            observed.read_again(sacctmgr)?;
        } else {
            for step in &steps {
                observed.state.pretend(step);
                observed.claims.confirm(step, &observed.desired);
            }
            observed.claims.settle(&observed.desired, &observed.state);
        }
        progress.tried.extend(steps);
    };
    if part == Part::Locks {
        return Ok(());
    }

    let done = progress.tried.iter().filter(|step| !left.contains(step));
    report.changes.extend(done.map(Step::to_string));
    report.warnings.extend(observed.warnings());
    report.warnings.extend(progress.warnings(observed, live));
    progress.verdict(&left)
}

/// Asks the controller, since slurmdbd hears of a job only a moment later.
fn hold_back_the_busy(
    steps: &mut Vec<Step>,
    observed: &Observed<'_>,
    sacctmgr: &Sacctmgr<'_>,
    progress: &mut Progress,
    report: &mut TargetReport,
) {
    if !observed.state.has_controller || !steps.iter().any(|it| it.action.is_removal()) {
        return;
    }
    let busy: Option<Busy> = sacctmgr
        .busy()
        .map_err(|error| {
            let warning = format!("leavers stay barred in Slurm, since {error}. Check slurmctld");
            report.warnings.push(warning);
        })
        .ok();
    progress
        .draining
        .extend(steps.extract_if(.., |Step { action, name }| {
            if !action.is_removal() {
                return false;
            }
            let uid = observed.claims.users.get(name).and_then(|claim| claim.uid);
            let owner = uid.map_or(name.clone(), |uid| uid.to_string());
            let is_busy = |account: &Label| {
                (busy.as_ref()).is_none_or(|busy| busy.contains(&(account.clone(), owner.clone())))
            };
            match action {
                Action::Remove { account, .. } => is_busy(account),
                _ => (observed.state.users.get(name))
                    .is_some_and(|it| it.all_accounts().any(is_busy)),
            }
        }));
}

fn apply(
    steps: &[Step],
    observed: &mut Observed<'_>,
    sacctmgr: &Sacctmgr<'_>,
    may_yield: impl Fn() -> bool,
    progress: &mut Progress,
) -> Result<(), SlurmError> {
    for alike in steps.chunk_by(|a, b| a.action == b.action) {
        let (action, longest) = (&alike[0].action, alike.iter().map(|it| it.name.len()).max());
        let size = action
            .most_names()
            .min(LONGEST_LIST / (longest.unwrap_or_default() + 1));
        let mut batches = Vec::from_iter(alike.chunks(size).rev().map(Vec::from_iter));
        let mut failures_in_a_row = 0;
        while let Some(mut batch) = batches.pop() {
            // Each pass gets something done, however often it is cut short.
            if !progress.accepted.is_empty() && may_yield() {
                return Err(SlurmError::Superseded);
            }
            if progress.started.elapsed() > sacctmgr.settings.deadline {
                return Err(SlurmError::Deadline(sacctmgr.settings.deadline));
            }
            let names = Vec::from_iter(batch.iter().map(|step| step.name.as_str()));
            let Some(complaint) = sacctmgr.change(action, &names)? else {
                batch
                    .iter()
                    .for_each(|step| observed.claims.confirm(step, &observed.desired));
                progress.accepted.extend(batch.into_iter().cloned());
                failures_in_a_row = 0;
                continue;
            };
            // One user can fail a whole list, and must not hold the others up.
            let (owners, count) = (job_owners(&complaint), batch.len());
            progress.draining.extend(
                batch
                    .extract_if(.., |it| owners.contains(&*it.name))
                    .cloned(),
            );
            if batch.len() == count {
                failures_in_a_row += 1;
                if count == 1 || failures_in_a_row > MOST_FAILURES_IN_A_ROW {
                    let remedy = match action.is_on_accounts() {
                        true => ". Check [target.slurm.accounts]",
                        false => "",
                    };
                    let why = Rc::from(format!("{}{remedy}", Printable(&complaint)));
                    let failed = batch.into_iter().map(|it| (it.clone(), Rc::clone(&why)));
                    progress.complaints.extend(failed);
                    continue;
                }
                batches.push(batch.split_off(count / 2));
            }
            batches.extend((!batch.is_empty()).then_some(batch));
        }
    }
    Ok(())
}

/// From `Job(s) active … JobID = 7 C = c1 A = physics U = amara`.
fn job_owners(complaint: &str) -> HashSet<&str> {
    let jobs = complaint.split("JobID = ").skip(1);
    jobs.filter_map(|job| job.split_once(" U = ")?.1.split(' ').next())
        .collect()
}

impl Progress {
    pub fn begin() -> Self {
        Self {
            started: Instant::now(),
            tried: Vec::new(),
            seen: HashSet::new(),
            accepted: Vec::new(),
            draining: HashSet::new(),
            complaints: HashMap::new(),
            rejoined: Vec::new(),
        }
    }

    fn warnings(&self, observed: &Observed<'_>, live: Live<'_>) -> Vec<String> {
        let resolves = |name: &str| {
            let uid = observed.claims.users.get(name).and_then(|claim| claim.uid);
            uid.is_none_or(|uid| matches!(live.here.cache.user_by_uid(uid), Ok(Some(_))))
        };
        let unknown_users = self
            .draining
            .iter()
            .map(|step| step.name.as_str())
            .filter(|name| !resolves(name));
        let rejoined = self.rejoined.iter().map(String::as_str);
        let warnings = [
            (
                BTreeSet::from_iter(unknown_users),
                "they have jobs but no longer resolve, so no job or step of theirs can start. Set \
                 [accounts] on_departure = \"disable\" and [access] others = \"park\"",
            ),
            (
                rejoined.collect(),
                "Slurm has had another user of their new name, so they leave, and join again once their jobs have ended. Set their own limits anew",
            ),
        ];
        let warnings = warnings.into_iter().filter(|(names, _)| !names.is_empty());
        // Those that hold up no step yet.
        let mut flaws = BTreeSet::from_iter(observed.obstacles.flaws.values());
        flaws.retain(|flaw| self.complaints.values().all(|why| **why != ***flaw));
        warnings
            .map(|(names, what)| format!("{}: {what}", some_of(&Vec::from_iter(names))))
            .chain(flaws.into_iter().cloned())
            .collect()
    }

    fn verdict(&self, left: &BTreeSet<Step>) -> Result<(), SlurmError> {
        let why = |step| {
            self.complaints
                .get(step)
                .map_or("sacctmgr had no complaint", |it| it)
        };
        let mut failed = Vec::from_iter(left.iter().filter(|step| !self.draining.contains(step)));
        let mut failures = Vec::new();
        while let Some(cause) = failed
            .first()
            .map(|it| why(*it))
            .filter(|_| failures.len() < MOST_CAUSES)
        {
            let steps = Vec::from_iter(failed.extract_if(.., |it| why(*it) == cause));
            let changes = steps.chunk_by(|a, b| a.action == b.action).map(|alike| {
                let names = Vec::from_iter(alike.iter().map(|it| &it.name));
                alike[0].action.describe(&some_of(&names))
            });
            let changes = Vec::from_iter(changes.take(MOST_CAUSES)).join(", or ");
            failures.push(format!("cannot {changes}: {cause}"));
        }
        match failures.is_empty() {
            true => Ok(()),
            false => Err(SlurmError::NotApplied(failures.join("; "))),
        }
    }
}
