//! Where a run's directory comes from: a source and the ledger, or another host.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sup_io::failure::Failure;
use sup_model::accepted::Accepted;
use sup_model::overrides::Overrides;
use sup_model::stamp::Stamp;
use sup_model::standstill::Standstill;
use sup_policy::ledger::Book;
use sup_store::{Store, Validity};

use crate::candidate::{Candidate, Fresh};
use crate::context::Context;
use crate::settings::Settings;
use crate::watch::Watch;

/// Gives the last directory that the guard approved, from the files that were kept in a folder. Unlike
/// an upstream, it can go to a target's thread.
pub type ReadAccepted = fn(&Path, &Settings) -> Option<Accepted>;

pub trait Upstream {
    fn next(&self, cx: &Context<'_>) -> Result<Candidate, Failure>;

    /// Reads it whole, with `book` in place of the ledger, and remembers nothing.
    fn preview(&self, cx: &Context<'_>, book: &mut Book) -> Result<Fresh, Failure>;

    fn accepted_reader(&self) -> ReadAccepted;

    fn accepted(&self, folder: &Path, settings: &Settings) -> Option<Accepted> {
        self.accepted_reader()(folder, settings)
    }

    /// During a hold, in place of `next`: asks only for what `inherited` is to give.
    fn listen(&self, _cx: &Context<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Another host's locks and grants, as last heard of and as they apply to the live generation.
    fn inherited(&self, _store: &Store) -> Option<Overrides> {
        None
    }

    /// `None` if only a sync can tell of a change. It connects at its first wait.
    fn watch(&self, _store: &Store) -> Option<Box<dyn Watch + '_>> {
        None
    }

    /// How often `sync --watch` syncs while it has no watch, or a broken one.
    fn poll(&self) -> Duration {
        Duration::from_secs(60)
    }

    /// Whether changes come one by one, so that the guard must weigh the latest runs together.
    fn changes_in_pieces(&self) -> bool {
        false
    }

    /// Those that the live cache was made under, for a run that gets no candidate. `None` if they
    /// are not known.
    fn last_settings(&self, cx: &Context<'_>) -> Option<Arc<Settings>> {
        Some(Arc::clone(cx.config.settings()))
    }

    /// Asked after every run, whatever became of it, since it matters most on a host that is cut off.
    fn freshness(&self, _store: &Store) -> Freshness {
        Freshness::default()
    }
}

/// How old the live directory is, where another host vouches for it.
#[derive(Default)]
pub struct Freshness {
    pub stamp: Option<Stamp>,
    /// When nobody's keys work any more, and what that is reckoned from.
    pub validity: Option<Validity>,
    /// Why that host sends no new one.
    pub standstill: Option<Standstill>,
}
