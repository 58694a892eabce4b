//! What the targets are to follow.

use sup_model::directory::Directory;
use sup_model::findings::Finding;
use sup_model::generation::View;
use sup_model::records::Projects;
use sup_policy::access::Access;
use sup_policy::ledger::Book;
use sup_policy::plan::Plan;
use sup_policy::refusals::Refusals;
use sup_store::{Store, Writer};

use crate::host::now;

/// A generation that is live or, without a writer, one that would be.
///
/// Only a run whose guard has approved makes one with both a directory and a writer. So no target
/// can send on a directory that the guard has not seen.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    pub wanted: &'a View<'a>,
    /// How it differs from the generation before.
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub is_forced: bool,
    /// This is the first run of a state folder that takes the place of a lost one. It is worked out
    /// only if a target `misses_state`.
    pub follows_lost_state: bool,
    pub(crate) fetched: Option<Fetched<'a>>,
    pub(crate) writer: Option<&'a Writer>,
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
        store: &'a Store,
        writer: Option<&'a Writer>,
    ) -> Self {
        Self {
            wanted,
            plan,
            store,
            is_forced: false,
            follows_lost_state: false,
            fetched: None,
            writer,
        }
    }

    /// A dry run, with what the source gives now.
    pub fn previewing(self, fetched: Option<Fetched<'a>>) -> Self {
        Self {
            fetched,
            writer: None,
            ..self
        }
    }

    /// `None` where the source was not asked, as in a rollback.
    pub fn fetched(&self) -> Option<Fetched<'a>> {
        self.fetched
    }

    /// The right to change things. Without it, a target only says what would change.
    pub fn writer(&self) -> Option<&'a Writer> {
        self.writer
    }
}

impl<'a> Fetched<'a> {
    pub fn refusals(self) -> Refusals<'a> {
        Refusals::of(self.directory, self.findings, now())
    }
}
