//! The guard's decision on one run.

use foldhash::HashSet;
use sup_model::findings::Finding;
use sup_model::generation::Generation;

use super::cluster::ClusterImpact;
use super::limits::{Guard, Objection, likely_causes};
use super::parking::{Excused, Parking};
use super::proposal::Proposal;
use super::window::Window;
use crate::plan::Impact;

/// The admin's say in one run.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// Overrules every objection.
    pub force: bool,
    /// Stops at any refused record, even with `force`.
    pub strict: bool,
}

/// What the guard weighs besides the plan. The two functions are costly, and seldom needed.
pub struct Circumstances<'a> {
    /// The users that would be left, less the leavers who are kept parked.
    pub current_users: usize,
    pub findings: &'a [Finding],
    /// Of the next cache, and of the live one.
    pub parking: &'a Parking,
    pub excused: &'a Excused,
    /// The uids that were parked as disabled while the guard refused the rest.
    pub passed: &'a [u32],
    /// Where a publisher has judged the directory: the part of an impact that is this host's doing.
    pub own_part: &'a dyn Fn(&Impact) -> Option<Impact>,
    /// On a publisher: the impact on the directory that other nodes follow.
    pub impact_elsewhere: &'a dyn Fn() -> Option<Impact>,
    /// Where `[cluster.access]` gives the nodes and the services a view of their own, or did.
    pub cluster: Option<ClusterImpact<'a>>,
    /// `None` where each run is weighed alone.
    pub window: Option<&'a Window>,
    /// What it has against one of several sources, for which no earlier records could stand in.
    pub of_sources: &'a [Objection],
}

/// A proposal that may be published.
pub struct Approved<'a> {
    proposal: Proposal<'a>,
    /// By `--force`.
    pub overruled: Vec<Objection>,
    pub impact_elsewhere: Option<Impact>,
}

pub struct Refused<'a> {
    pub reason: Refusal,
    pub proposal: Proposal<'a>,
    pub objections: Vec<Objection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Strict,
    Objections,
}

impl Guard {
    pub fn judge<'a>(
        &self,
        mut proposal: Proposal<'a>,
        circumstances: &Circumstances<'_>,
        mode: Mode,
    ) -> Result<Approved<'a>, Box<Refused<'a>>> {
        let here = &mut proposal.plan.impact;
        count_as_active(circumstances.passed, here);
        (here.parked).retain(|it| circumstances.parking.counts(it.uid, circumstances.excused));
        circumstances.forgive_undoing(here);
        let (mut objections, mut impact_elsewhere) = self.weigh(&proposal, circumstances);
        if !objections.is_empty() {
            let leaves_nobody = objections.contains(&Objection::NoUsers);
            objections.extend(likely_causes(circumstances.findings, leaves_nobody));
        }
        if let Some(cluster) = &circumstances.cluster {
            let mut impact = cluster.impact.clone();
            count_as_active(circumstances.passed, &mut impact);
            let (mut further, counted) = self.weigh_cluster(cluster, impact, circumstances.window);
            further.retain(|it| !objections.contains(it));
            objections.extend(
                further
                    .into_iter()
                    .map(|it| Objection::ForCluster(it.into())),
            );
            impact_elsewhere = impact_elsewhere.or(counted);
        }
        objections.extend(circumstances.of_sources.iter().cloned());
        let reason = if mode.strict && circumstances.findings.iter().any(Finding::is_refusal) {
            Refusal::Strict
        } else if !objections.is_empty() && !mode.force {
            Refusal::Objections
        } else {
            return Ok(Approved {
                proposal,
                overruled: objections,
                impact_elsewhere,
            });
        };
        Err(Box::new(Refused {
            reason,
            proposal,
            objections,
        }))
    }

    /// The objections of the first measure that has any, and the impact elsewhere if it was asked.
    fn weigh(
        &self,
        proposal: &Proposal<'_>,
        circumstances: &Circumstances<'_>,
    ) -> (Vec<Objection>, Option<Impact>) {
        // A cache that was let through with no users stays so without a fresh objection.
        let users_left = circumstances.current_users.max(proposal.is_same.into());
        let against = |impact: &Impact| self.objections(impact, users_left);
        let here = &proposal.plan.impact;
        let objections = against(here);
        if !objections.is_empty() {
            let own_part = (circumstances.own_part)(here).map(|own| Impact {
                // Only the source ends an account, but only this host knows which groups it shares.
                parked: Vec::new(),
                sudoers_added: own.sudoers_added.max(here.sudoers_added_by_group),
                sudoers_added_by_group: here.sudoers_added_by_group,
                ..own
            });
            return (own_part.as_ref().map_or(objections, against), None);
        }
        let mut elsewhere = (circumstances.impact_elsewhere)();
        (elsewhere.iter_mut()).for_each(|it| circumstances.forgive_undoing(it));
        let mut objections = elsewhere.as_ref().map(against).unwrap_or_default();
        if let Some(window) = circumstances.window.filter(|_| objections.is_empty()) {
            objections = self.objections_over_window(here, &window.cache);
            if let Some(impact) = elsewhere.as_ref().filter(|_| objections.is_empty()) {
                objections = self.objections_over_window(impact, &window.directory);
            }
        }
        (objections, elsewhere)
    }
}

/// Otherwise the rest of a refused change could pass in the next run, for having become smaller.
fn count_as_active(uids: &[u32], impact: &mut Impact) {
    let uids = HashSet::from_iter(uids);
    for it in (impact.parked).extract_if(.., |it| uids.contains(&it.uid)) {
        impact.active_users.before += 1;
        impact.active_users.lost += usize::from(!it.returns);
    }
}

impl Circumstances<'_> {
    fn forgive_undoing(&self, impact: &mut Impact) {
        self.window.inspect(|it| it.forgive_undoing(impact));
    }
}

impl<'a> Approved<'a> {
    /// `None` if the live generation was not built again.
    pub fn generation(&self) -> Option<&'a Generation> {
        self.proposal.next
    }

    pub fn proposal(&self) -> &Proposal<'a> {
        &self.proposal
    }

    pub fn into_proposal(self) -> Proposal<'a> {
        self.proposal
    }
}
