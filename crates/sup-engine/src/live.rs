//! What the targets are to follow.

use sup_model::accepted::Accepted;
use sup_model::directory::Directory;
use sup_model::findings::Finding;
use sup_model::generation::View;
use sup_model::overrides::Overrides;
use sup_model::records::Projects;
use sup_model::standstill::Standstill;
use sup_policy::access::Access;
use sup_policy::ledger::Book;
use sup_policy::plan::Plan;
use sup_policy::refusals::Refusals;
pub use sup_store::Occasion;
use sup_store::{Edition, Store, Writer};

use crate::cluster_view::{ClusterView, LostView};
use crate::host::now;

/// A generation that is live or, without a writer, one that would be.
///
/// One with a writer has only a directory that the guard has approved, in this run or an earlier
/// one. So no target can send on a directory that the guard has not seen.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    /// For a target that follows `[cluster.access]`, the cluster's view.
    pub wanted: &'a View<'a>,
    /// This host's cache, which for all others is the same.
    pub here: &'a View<'a>,
    /// How it differs from the generation that the target was last given.
    pub plan: &'a Plan,
    /// The locks and grants in force. The cache has them applied, and a directory does not.
    pub overrides: &'a Overrides,
    pub occasion: Occasion,
    /// The cache as it was before this run amended it for `overrides`.
    pub unamended: &'a [u8],
    /// Why this sync has published no new directory.
    pub trouble: Option<&'a Standstill>,
    pub store: &'a Store,
    pub is_forced: bool,
    /// This is the first run of a state folder that takes the place of a lost one. It is worked out
    /// only if a target `misses_state`.
    pub follows_lost_state: bool,
    pub(crate) fetched: Option<Fetched<'a>>,
    /// `None` where the services follow this host's view.
    pub(crate) cluster: Result<Option<&'a ClusterView>, LostView>,
    pub(crate) writer: Option<&'a Writer>,
    pub(crate) superseded: &'a dyn Fn() -> bool,
    /// In a target's pass, that of the folder when the generation was read.
    pub(crate) edition: Option<&'a Edition>,
}

/// What the cache was made from.
#[derive(Clone, Copy)]
pub struct Fetched<'a> {
    pub directory: &'a Directory,
    pub findings: &'a [Finding],
    pub projects: &'a Projects,
    pub access: &'a Access,
    /// In a dry run, what the ledger would hold.
    pub unsaved_book: Option<&'a Book>,
}

impl<'a> Live<'a> {
    pub fn of_cache(
        wanted: &'a View<'a>,
        plan: &'a Plan,
        overrides: &'a Overrides,
        store: &'a Store,
        writer: Option<&'a Writer>,
    ) -> Self {
        Self {
            wanted,
            here: wanted,
            cluster: Ok(None),
            plan,
            overrides,
            occasion: Occasion::Overrides,
            unamended: wanted.bytes,
            trouble: None,
            store,
            is_forced: false,
            follows_lost_state: false,
            fetched: None,
            superseded: &|| false,
            edition: None,
            writer,
        }
    }

    /// A dry run, with what the source gives now.
    pub fn previewing(self, fetched: Option<Fetched<'a>>) -> Self {
        Self {
            fetched,
            occasion: fetched.map_or(self.occasion, |_| Occasion::Read),
            writer: None,
            ..self
        }
    }

    pub fn with_cluster(self, cluster: &'a Result<Option<ClusterView>, LostView>) -> Self {
        let cluster = cluster.as_ref().map(Option::as_ref).map_err(|it| *it);
        Self { cluster, ..self }
    }

    /// Calls `act` with the cluster's view in place of this host's, if there is one and it `is_wanted`.
    pub(crate) fn in_cluster_view<R>(
        self,
        is_wanted: bool,
        act: impl FnOnce(Live<'_>) -> R,
    ) -> Result<R, LostView> {
        let cluster = if is_wanted { self.cluster? } else { None };
        let Some(cluster) = cluster else {
            return Ok(act(self));
        };
        let wanted = cluster.generation().open().map_err(|_| LostView)?;
        Ok(act(Live {
            wanted: &wanted,
            plan: cluster.plan.as_ref().unwrap_or(self.plan),
            fetched: self.fetched.map(|it| Fetched {
                access: &cluster.access,
                findings: cluster.findings(),
                ..it
            }),
            ..self
        }))
    }

    /// `None` in a rollback and its hold. Where the source was not asked, it is the last that was
    /// approved, if that is kept and was needed.
    pub fn fetched(&self) -> Option<Fetched<'a>> {
        self.fetched
    }

    /// Whether a later run has left a revocation for this target. A long pass asks between its steps,
    /// and stops if so. Only its changes are then reported, and the next pass begins at once.
    pub fn is_superseded(&self) -> bool {
        (self.superseded)()
    }

    /// Whether anything has been published since. The answer holds while the lock is kept.
    pub fn is_outdated(&self) -> bool {
        (self.edition).is_some_and(|it| *it != self.store.edition())
    }

    /// The right to change things. Without it, a target only says what would change.
    pub fn writer(&self) -> Option<&'a Writer> {
        self.writer
    }
}

impl<'a> Fetched<'a> {
    pub(crate) fn of(accepted: &'a Accepted, access: &'a Access) -> Self {
        Self {
            directory: &accepted.directory,
            findings: &accepted.findings,
            projects: &accepted.projects,
            access,
            unsaved_book: None,
        }
    }

    pub fn refusals(self) -> Refusals<'a> {
        Refusals::of(self.directory, self.findings, now())
    }
}
