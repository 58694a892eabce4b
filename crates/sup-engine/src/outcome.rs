//! How a run ended.

use std::collections::BTreeSet;
use std::mem;

use sup_cache::Counts;
use sup_io::text::some_of;
use sup_model::findings::Finding;
use sup_policy::guard::{Approved, Objection, Refusal, Refused, way_past};
use sup_policy::plan::Plan;
use sup_store::SourceNote;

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
    /// Those of `[sources.NAME]`.
    pub sources: Vec<SourceNote>,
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
            sources: Vec::new(),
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
            sources: Vec::new(),
            withheld,
        }
    }

    pub(crate) fn after(mut self, cx: &Context<'_>) -> Self {
        (self.read, self.sources) = (cx.extent.get(), cx.sources());
        for source in &self.sources {
            self.parked.extend(
                source
                    .parked
                    .iter()
                    .filter(|_| !self.verdict.is_stopped())
                    .cloned(),
            );
            self.withheld.extend(source.withheld.iter().cloned());
        }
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
            _ if self.sources.iter().any(SourceNote::is_behind) => self.sources_error(),
            Verdict::Published | Verdict::Unchanged => return target_failure(&self.targets),
            Verdict::DryRun => return failures(&self.targets).map(RunError::TargetsInDryRun),
        };
        let parked = BTreeSet::from_iter(&self.parked);
        let waiting = self.withheld.iter().filter(|it| !parked.contains(it));
        Some(stop.withholding(waiting.cloned().collect()))
    }

    fn sources_error(&self) -> RunError {
        let mut parts = Vec::from_iter(self.sources.iter().filter_map(SourceNote::failure));
        let has_failed = !parts.is_empty();
        let objections = Vec::from_iter(self.sources.iter().flat_map(SourceNote::named_objections));
        if !objections.is_empty() {
            let but_for = match self.parked.is_empty() {
                true => String::new(),
                false => format!(", but for parking {}", some_of(&self.parked)),
            };
            parts.push(format!(
                "the guard refuses a source's changes{but_for}: {}. Check that source and `sync --dry-run`; {}",
                objections.join("; "),
                way_past(&objections)
            ));
        }
        parts.extend(failures(&self.targets));
        match has_failed {
            true => RunError::SourceFailed(parts.join(". Besides, ")),
            false => RunError::SourceRefused(parts.join(". Besides, ")),
        }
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
