//! One run of the target. However far it gets, it names those who keep what they have lost.

use sup_engine::{Live, TargetReport};

use super::audit::Audit;
use super::error::SlurmError;
use super::observed::Observed;
use super::rounds;
use super::sacctmgr::Sacctmgr;

pub fn run<'a>(
    sacctmgr: &Sacctmgr<'_>,
    live: Live<'a>,
    report: &mut TargetReport,
) -> Result<Observed<'a>, SlurmError> {
    let mut observed = Observed::recall(sacctmgr, live)?;
    let mut outcome = observed.read(sacctmgr, live).and_then(|adopted| {
        report.changes.extend(adopted);
        rounds::run(&mut observed, sacctmgr, live, report)
    });
    let mut audit = Audit::new(&observed);
    if let Ok(()) | Err(SlurmError::NotApplied(_) | SlurmError::Deadline(_)) = outcome {
        if live.writer().is_some() {
            leave_receipt(&observed, sacctmgr, report);
        }
        outcome = outcome.and(audit.note_weak_bars(sacctmgr));
    }
    report.attempt(|_| Ok((observed.claims).check_doubts(&sacctmgr.settings.default_account)?));
    audit.found.report(report);
    outcome.map(|()| observed)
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
