//! How a run ended.

use std::collections::BTreeSet;
use std::mem;

use sup_cache::Counts;
use sup_model::findings::Finding;
use sup_policy::guard::{Approved, Objection, Refusal, Refused};
use sup_policy::plan::Plan;

use crate::context::{Context, Extent};
use crate::error::RunError;
use crate::report::TargetReport;

/// A run that got as far as a plan.
pub struct Run {
    pub verdict: Verdict,
    pub plan: Plan,
    pub findings: Vec<Finding>,
    /// Of the new cache, published or not.
    pub totals: Counts,
    /// The guard's, even if `--force` passed them.
    pub objections: Vec<Objection>,
    /// If the run was stopped: empty, or in a dry run what they would do were it let through.
    pub targets: Vec<TargetReport>,
    /// Who is parked although the guard refused the run, or in a dry run would be.
    pub parked: Vec<String>,
    /// `None` where the directory came from another host.
    pub read: Option<Extent>,
    /// Who keeps something because the run was stopped.
    pub(crate) withheld: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// Its findings are still to be added.
    pub(crate) fn approved(
        mut approved: Approved<'_>,
        verdict: Verdict,
        targets: Vec<TargetReport>,
    ) -> Self {
        let objections = mem::take(&mut approved.overruled);
        let (plan, totals) = approved.into_proposal().into_parts();
        Self {
            verdict,
            plan,
            findings: Vec::new(),
            totals,
            objections,
            targets,
            parked: Vec::new(),
            read: None,
            withheld: Vec::new(),
        }
    }

    /// Likewise.
    pub(crate) fn refused(
        refused: Refused<'_>,
        targets: Vec<TargetReport>,
        withheld: Vec<String>,
        parked: Vec<String>,
    ) -> Self {
        let (plan, totals) = refused.proposal.into_parts();
        let verdict = match refused.reason {
            Refusal::Strict => Verdict::StoppedByStrict,
            Refusal::Objections => Verdict::StoppedByGuard,
        };
        Self {
            verdict,
            plan,
            findings: Vec::new(),
            totals,
            objections: refused.objections,
            targets,
            parked,
            read: None,
            withheld,
        }
    }

    pub(crate) fn after(mut self, cx: &Context<'_>) -> Self {
        self.read = cx.extent.get();
        self
    }

    pub fn refusals(&self) -> usize {
        self.findings.iter().filter(|it| it.is_refusal()).count()
    }

    /// The error that the exit status is to show, if there is one.
    pub fn error(&self) -> Option<RunError> {
        let stop = match self.verdict {
            Verdict::StoppedByGuard => {
                RunError::Guard(self.objections.clone(), self.parked.clone())
            }
            Verdict::StoppedByStrict => RunError::Strict(self.refusals()),
            Verdict::Published | Verdict::Unchanged => return target_failure(&self.targets),
            Verdict::DryRun => return failures(&self.targets).map(RunError::TargetsInDryRun),
        };
        let parked = BTreeSet::from_iter(&self.parked);
        let waiting = self.withheld.iter().filter(|it| !parked.contains(it));
        Some(stop.withholding(waiting.cloned().collect()))
    }

    pub fn into_result(self) -> Result<(), RunError> {
        self.error().map_or(Ok(()), Err)
    }
}

pub fn target_failure(targets: &[TargetReport]) -> Option<RunError> {
    failures(targets).map(RunError::Targets)
}

fn failures(targets: &[TargetReport]) -> Option<String> {
    let failures = Vec::from_iter(targets.iter().filter_map(TargetReport::failure));
    (!failures.is_empty()).then(|| failures.join("; "))
}
