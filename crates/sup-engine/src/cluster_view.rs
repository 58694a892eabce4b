//! `[cluster.access]` gives a second view of the directory, which the services follow in place of
//! this host's. It is a generation like the host's own, but only the state folder has it.

use sup_model::findings::Finding;
use sup_model::generation::Generation;
use sup_policy::access::Access;
use sup_policy::plan::{Plan, grant_name};
use sup_store::KeptView;

pub struct ClusterView {
    /// With the locks, and the grants that hold on all nodes.
    pub(crate) kept: KeptView,
    /// How it differs from what the services followed before. Only the run that made it knows, and
    /// otherwise the plan of this host's cache serves.
    pub(crate) plan: Option<Plan>,
    pub(crate) access: Access,
}

/// To follow this host's view instead could take the whole cluster out of a target.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "SUP has no sound record of whom [cluster.access] lets in, so it leaves this target as it is. \
     A sync that gets through makes that record again"
)]
pub struct LostView;

impl ClusterView {
    pub(crate) fn generation(&self) -> &Generation {
        &self.kept.generation
    }

    /// The word for what a user has in it.
    pub(crate) fn standing_of(&self, name: &str) -> Option<&'static str> {
        let cache = self.generation().open().ok()?.cache;
        match cache.users().by_name(name.as_bytes()).ok()? {
            Some(user) => Some(grant_name(cache.account(&user).ok()?.grant)),
            None => Some("absent"),
        }
    }

    pub(crate) fn findings(&self) -> &[Finding] {
        &self.kept.notes.findings
    }
}
