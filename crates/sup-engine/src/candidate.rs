//! What an upstream hands to a run.

use std::sync::Arc;

use sup_io::failure::Failure;
use sup_io::memory;
use sup_io::parallel::side_by_side;
use sup_model::checked::Uid;
use sup_model::directory::Directory;
use sup_model::findings::Finding;
use sup_model::generation::View;
use sup_model::overrides::Overrides;
use sup_model::records::Projects;
use sup_policy::admit::Admitted;
use sup_policy::guard::Objection;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::plan::Impact;
use sup_store::{Ledger, StoreError, Transaction, Writer};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::host::is_made_under;
use crate::last_published::LastPublished;
use crate::live::Fetched;
use crate::settings::Settings;

pub struct Candidate(pub(crate) Content);

pub(crate) enum Content {
    Changed(Box<(Fresh, Result<Option<Baseline>, StoreError>)>),
    Unchanged {
        settings: Arc<Settings>,
        follow_up: Box<dyn FollowUp>,
        findings: Vec<Finding>,
        directory: Option<Box<Directory>>,
        baseline: Box<Baseline>,
    },
}

/// A directory that has just been read.
pub struct Fresh {
    /// Those under which it is to be published.
    pub settings: Arc<Settings>,
    pub admitted: Admitted,
    pub projects: Projects,
    pub local: LocalAccounts,
    /// Up to date with the directory, and not yet saved.
    pub ledger: Option<Ledger>,
    /// The locks and grants of the host that made the directory.
    pub inherited: Option<Overrides>,
    pub published: LastPublished,
    pub follow_up: Box<dyn FollowUp>,
}

/// An upstream's part in the later steps of a run.
pub trait FollowUp {
    /// Where another host's guard has judged the directory: the part of `all` that is the doing of
    /// this host's own settings and accounts.
    fn own_impact(&self, _live: &View<'_>, _all: &Impact, _cx: &Context<'_>) -> Option<Impact> {
        None
    }

    /// What the guard has against one of several sources.
    fn objections(&self) -> &[Objection] {
        &[]
    }

    /// Of the snapshot that the directory came in.
    fn serial(&self) -> Option<u64> {
        None
    }

    /// Notes what must be on disk before the cache is replaced.
    fn announce(&self, _transaction: &mut Transaction) {}

    /// Notes that the live cache agrees with it, which lets the next run reuse that. This cannot be
    /// in the run's transaction, since it must not be true before the rename.
    fn confirm(&self, _settled: Settled<'_>, _cx: &Context<'_>) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Nothing to do.
impl FollowUp for () {}

/// A candidate that the live cache agrees with.
pub struct Settled<'a> {
    pub findings: &'a [Finding],
    /// `None` if the last run's result was reused, and no target needs it.
    pub fetched: Option<Fetched<'a>>,
    /// Its directory as `Accepted` has it, if that was made while the cache was written.
    pub encoded: Option<Vec<u8>>,
    /// Whether this host has any use for that user's password hash.
    pub needs_hash: &'a dyn Fn(Uid) -> bool,
    pub writer: &'a Writer,
}

impl Candidate {
    /// The live cache is checked on another thread while `read` runs.
    pub fn changed(
        cx: &Context<'_>,
        read: impl FnOnce() -> Result<Fresh, Failure>,
    ) -> Result<Self, Failure> {
        memory::tune();
        let store = cx.store;
        let (fresh, baseline) = side_by_side(read, || Baseline::verify(store));
        let mut fresh = fresh?;
        (fresh.admitted.findings).retain_mut(|it| it.fit_to_run(cx.writer.is_none()));
        Ok(Self(Content::Changed((fresh, baseline).into())))
    }

    /// The last run's result again, once [`Context::may_reuse`] has allowed it. `None` if the cache is
    /// not being served, if an account has ended since, if it lacks a lock or a grant, or
    /// if a target needs the `directory` and there is none.
    pub fn unchanged(
        cx: &Context<'_>,
        settings: Arc<Settings>,
        findings: Vec<Finding>,
        directory: Option<Directory>,
        follow_up: Box<dyn FollowUp>,
    ) -> Option<Self> {
        if directory.is_none() && settings.targets.need_directory() {
            return None;
        }
        let baseline = Box::new(Baseline::on_record(cx.store, directory.is_some())?);
        let cache = baseline.open().ok()?.cache;
        if cache.has_lapsed_account(cx.now().second()) != Ok(false)
            || !is_made_under(&cache, &cx.store.overrides().ok()?)
        {
            return None;
        }
        Some(Self(Content::Unchanged {
            settings,
            follow_up,
            findings,
            directory: directory.map(Box::new),
            baseline,
        }))
    }
}
