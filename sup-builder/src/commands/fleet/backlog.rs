//! What the publisher has that its nodes cannot have yet.

use sup_fleet::publisher;
use sup_store::{Store, StoreError};

pub struct Backlog {
    pub unsent: Option<String>,
    /// A run is at it, so `unsent` may be gone in a moment.
    pub is_sending: bool,
    /// Why the source may have a change that the publisher does not know of.
    pub caution: Option<&'static str>,
}

impl Backlog {
    /// Locks go out even while a directory is refused, so one who waits for a lock leaves that out.
    pub fn of(store: &Store, with_directory: bool, is_unread: bool) -> Result<Self, StoreError> {
        let name = publisher::KIND.name;
        // In the order in which a run hands a change on, so that it is seen at one of the steps.
        let (is_pending, written) = (store.are_overrides_pending(), store.cache_written());
        let unrecorded = store.unrecorded().unwrap_or_default();
        let record = store.record()?.unwrap_or_default();
        let is_on_its_way = record.work.contains_key(name) || record.cache_written != written;
        let is_refused = !(record.objections.is_empty() && record.withheld.is_empty());
        let unsent = match record.targets.get(name) {
            Some(Some(error)) => Some(format!("the last snapshot did not go out: {error}")),
            // They stay pending for any other target that fails.
            _ if is_pending && !publisher::has_sent(&store.overrides()?, store) => Some(
                "the last lock, unlock or grant has not gone out. Run `sup-builder sync`".into(),
            ),
            _ if is_on_its_way || with_directory && unrecorded.failures > 0 => Some(
                "the last run has not finished sending. If it was killed, run `sup-builder sync`"
                    .into(),
            ),
            _ if with_directory && is_refused => {
                Some("the last sync has held a change back. See `sup-builder status`".into())
            }
            _ if is_unread => Some("a sync is still reading the source. Wait for longer".into()),
            _ => None,
        };
        let has_failed = record.last_run.is_some_and(|it| it.has_failed());
        let caution = match store.hold()? {
            Some(_) => Some("a rollback holds"),
            None => has_failed.then_some("the last sync failed"),
        };
        Ok(Self {
            is_sending: unsent.is_some() && (is_on_its_way || store.is_busy(name)),
            unsent,
            caution,
        })
    }
}
