//! Sources. Each knows one protocol, and yields raw records: all of them, or an error.

use std::any::Any;
use std::time::Duration;

use sup_config::{ConfigError, Description, Section};
use sup_io::failure::Failure;
use sup_model::records::RawRecords;
use sup_policy::access::Access;
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading, Steadiness};
use sup_store::Store;

use crate::context::Context;
use crate::watch::Watch;

pub trait Source: Any {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure>;

    /// `fetch`, with what the source knows of changes meanwhile. Unless it knows that there were
    /// none, a sync reads again to confirm a change.
    fn read(&self, cx: &Context<'_>, _earlier: Earlier<'_>) -> Result<Reading, Failure> {
        Ok(Reading::new(self.fetch(cx)?, Steadiness::Unknown))
    }

    /// Cheap to ask for, and different after any change. `None` if the source has no such thing.
    /// One that has it gives its records a cursor.
    fn marker(&self, _cx: &Context<'_>) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    /// In place of a read: only the users who have changed since the one whose cursor had this marker.
    /// `None` unless it is certain that nothing else has, and that no user has come or gone.
    fn changed_users(&self, _cx: &Context<'_>, _since: &str) -> Result<Option<Reading>, Failure> {
        Ok(None)
    }

    /// If not, a sync removes the mirror of an earlier source, which may hold password hashes.
    fn may_keep_mirror(&self) -> bool {
        false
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

    /// A warning for each run, if its settings and `[access]` may let in more than was meant.
    fn caution(&self, _access: &Access) -> Option<&'static str> {
        None
    }
}

/// A value of `[source] type`: the keys that it adds, and how to read them.
pub struct SourceKind {
    pub name: &'static str,
    pub keys: &'static Description,
    pub defaults: SourceDefaults,
    pub read: fn(&Section) -> Result<Box<dyn Source>, ConfigError>,
}
