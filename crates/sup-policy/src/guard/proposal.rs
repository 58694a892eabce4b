//! A generation together with its plan, so that the guard judges the very bytes that are published.

use sup_cache::{Counts, Flaw};
use sup_io::parallel::side_by_side;
use sup_model::generation::{Generation, View};
use sup_model::lineage::Lineage;

use crate::plan::Plan;

pub struct Proposal<'a> {
    /// `None` if the live generation was not built again.
    pub(super) next: Option<&'a Generation>,
    pub(super) is_same: bool,
    pub(super) plan: Plan,
    pub(super) totals: Counts,
}

impl<'a> Proposal<'a> {
    /// Checks `next` in full while it is compared with `live`. At `halfway`, most of `live` has been
    /// read for the last time.
    pub fn replacing(
        live: Option<&View<'_>>,
        next: &'a Generation,
        lineage: &Lineage,
        halfway: impl FnOnce(),
    ) -> Result<Self, Flaw> {
        let plan = || Plan::in_halves(live, &next.open()?, lineage, halfway);
        let (plan, totals) = side_by_side(plan, || sup_cache::verify(&next.cache));
        Ok(Self {
            next: Some(next),
            is_same: false,
            totals: totals?,
            plan: plan?,
        })
    }

    /// `None` unless `next` has the same bytes as `live`, whose `totals` these are.
    pub fn repeating(live: &View<'_>, totals: Counts, next: &'a Generation) -> Option<Self> {
        live.is_of(next).then(|| Self {
            next: Some(next),
            ..Self::keeping(totals)
        })
    }

    /// The live generation stays, and nothing can be published.
    pub fn keeping(totals: Counts) -> Self {
        Self {
            next: None,
            is_same: true,
            plan: Plan::default(),
            totals,
        }
    }

    /// Whether it would leave the live generation's bytes as they are.
    pub fn is_same(&self) -> bool {
        self.is_same
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The plan, and the totals of the generation that it leads to.
    pub fn into_parts(self) -> (Plan, Counts) {
        (self.plan, self.totals)
    }
}
