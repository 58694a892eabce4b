//! One run of the target. However far it gets, it names those who keep what they have lost.

use sup_engine::{Live, TargetReport};
use sup_io::text::some_of;

use super::audit::Audit;
use super::error::SlurmError;
use super::observed::Observed;
use super::queue::Queue;
use super::rounds::{self, Part, Progress};
use super::sacctmgr::Sacctmgr;
use super::unresolved;

pub fn run<'a>(
    sacctmgr: &Sacctmgr<'_>,
    live: Live<'a>,
    report: &mut TargetReport,
) -> Result<Observed<'a>, SlurmError> {
    unresolved::warn(live, report)?;
    let mut observed = Observed::recall(sacctmgr, live)?;
    let mut queue = Queue::new(&mut observed, sacctmgr, live);
    queue.begin(&mut observed, report);
    let locked = observed.read(sacctmgr, live).and_then(|adopted| {
        report.changes.extend(adopted);
        let mut progress = Progress::begin();
        rounds::run(
            Part::Locks,
            &mut progress,
            &mut observed,
            sacctmgr,
            live,
            report,
        )?;
        Ok(progress)
    });
    report.attempt(|report| Ok(queue.finish(&mut observed, report)?));
    let mut outcome = locked.and_then(|mut progress| {
        warn_of_older_bars(&observed.forget_locks(), report);
        rounds::run(
            Part::All,
            &mut progress,
            &mut observed,
            sacctmgr,
            live,
            report,
        )
    });
    if let Err(error @ SlurmError::Superseded) = outcome {
        return Err(error);
    }
    let mut audit = Audit::new(&observed);
    if let Ok(()) | Err(SlurmError::NotApplied(_) | SlurmError::Deadline(_)) = outcome {
        if live.writer().is_some() {
            leave_receipt(&observed, sacctmgr, report);
        }
        outcome = outcome.and(audit.note_weak_bars(sacctmgr));
        outcome = outcome.and(audit.note_other_clusters(sacctmgr));
    }
    report.attempt(|_| Ok((observed.claims).check_doubts(&sacctmgr.settings.default_account)?));
    audit.found.report(report);
    outcome.map(|()| observed)
}

/// They are either the admin's own, or those of a lock whose record is lost.
fn warn_of_older_bars(names: &[String], report: &mut TargetReport) {
    report.warnings.extend((!names.is_empty()).then(|| {
        format!(
            "{}: their lock is over, but they stay barred in Slurm, since SUP has no record of \
             barring them. If that bar is not yours, set their MaxSubmitJobs, GrpSubmitJobs, \
             MaxJobs and GrpJobs to -1 with sacctmgr, and release their jobs with scontrol",
            some_of(names)
        )
    }));
}

/// After the claims are saved, so that it is never ahead of them.
fn leave_receipt(observed: &Observed<'_>, sacctmgr: &Sacctmgr<'_>, report: &mut TargetReport) {
    let (receipt, found) = (observed.claims.receipt(), &observed.state.receipt);
    let is_due = match found {
        Some(found) => *found != receipt,
        None => observed.claims.own_anything(),
    };
    if is_due && let Err(error) = sacctmgr.write_receipt(&receipt, found.is_none()) {
        report.caution(format!(
            "SUP cannot note in Slurm that it has made associations, so a lost state.db may go \
             unnoticed: {error}. Check that `sacctmgr add resource` works"
        ));
    }
}
