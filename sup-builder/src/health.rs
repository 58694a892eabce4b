//! Whether all is well, as far as the folder alone can tell.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rustix::fs::{Access, StatVfsMountFlags, access, statvfs};
use rustix::io::Errno;
use serde::Serialize;
use sup_cache::Counts;
use sup_engine::{RunError, Scope};
use sup_fleet::publisher;
use sup_fleet::receipts::Sent;
use sup_fleet::subscriber::from_the_future;
use sup_io::text::some_of;
use sup_model::stamp::Stamp;
use sup_policy::guard::way_past;
use sup_store::{RunRecord, Store, StoreError, Unrecorded};

const NO_PUBLIC_RECORD: &str = "no sync has left a record that others than root can read. Run \
                                `sup-builder sync` as root";

pub struct Health {
    pub now: i64,
    /// Of the live cache, if it is usable.
    pub totals: Option<Counts>,
    pub record: RunRecord,
    pub held_since: Option<Timestamp>,
    pub unrecorded: Unrecorded,
    /// A revocation waits, and only root may know whose.
    pub hides_unrevoked: bool,
    pub problems: Vec<Problem>,
    receipt_failure: Option<String>,
}

/// Somebody who has, or may have, something that they should have lost.
#[derive(Serialize)]
pub struct Waiting<'a> {
    /// `cache` if the revocation has not even been published.
    pub target: &'a str,
    pub user: &'a str,
    pub reason: &'a str,
}

pub fn waiting(record: &RunRecord) -> Vec<Waiting<'_>> {
    let one = |target, user, reason| Waiting {
        target,
        user,
        reason,
    };
    let withheld = record.withheld.iter();
    let mut all =
        Vec::from_iter(withheld.map(|user| one("cache", user, "it is not published yet")));
    for (target, notes) in &record.target_notes {
        all.extend((notes.unrevoked.iter()).map(|it| one(target, &it.user, &it.why)));
        let named = HashSet::<&String>::from_iter(notes.unrevoked.iter().map(|it| &it.user));
        let behind = notes.behind_on.iter().filter(|it| !named.contains(it));
        all.extend(behind.map(|user| one(target, user, "the target has failed since")));
    }
    all
}

/// The one that a node has applied, or that a publisher has put in place.
pub fn snapshot(record: &RunRecord) -> Option<&Stamp> {
    let publishes = record.targets.contains_key(publisher::KIND.name);
    (record.snapshot.as_ref()).or(record.published.as_ref().filter(|_| publishes))
}

/// Whether the sync that is running has taken too long.
pub fn is_stuck(record: &RunRecord, unrecorded: Unrecorded) -> bool {
    let took = |began| Timestamp::now().as_second().saturating_sub(began);
    let took = (unrecorded.running_since).and_then(|began| u64::try_from(took(began)).ok());
    took.is_some_and(|seconds| seconds > record.stuck_after().as_secs())
}

#[derive(Serialize)]
pub struct Problem {
    /// For scripts.
    pub cause: &'static str,
    pub message: String,
}

impl Health {
    pub fn examine(store: &Store, max_age: Option<Duration>) -> Self {
        Self::with_cache(store, max_age, || store.check().map(Some))
    }

    /// Without reading the whole cache, which is too much to do after every sync.
    pub fn of_runs(store: &Store) -> Self {
        Self::with_cache(store, None, || {
            store.served()?.check_access().map(|()| None)
        })
    }

    fn with_cache(
        store: &Store,
        max_age: Option<Duration>,
        check: impl FnOnce() -> Result<Option<Counts>, StoreError>,
    ) -> Self {
        let is_closed = store.is_state_closed();
        // Before the record, so that a run that ends meanwhile is seen in one of them.
        let unrecorded = match is_closed {
            true => store.publicly_unrecorded(),
            false => store.unrecorded(),
        };
        let mut health = Self {
            now: Timestamp::now().as_second(),
            totals: None,
            record: RunRecord::default(),
            held_since: None,
            unrecorded: unrecorded.unwrap_or_default(),
            hides_unrevoked: false,
            problems: Vec::new(),
            receipt_failure: Sent::standing_failure(store),
        };
        match check() {
            Ok(totals) => health.totals = totals,
            Err(error) => health.report("cache", error),
        }
        let record = health.read_record(store, is_closed);
        if let Some(since) = health.held_since {
            health.report("hold", RunError::Held(since));
        }
        match record {
            Ok(Some(record)) => {
                health.record = record;
                health.judge_runs(max_age);
            }
            Ok(None) if is_closed => health.report("record", NO_PUBLIC_RECORD),
            Ok(None) => health.report("record", "no run is on record. Run `sup-builder sync`"),
            Err(error) => health.report("record", error),
        }
        health.judge_unrecorded();
        if let Some(fault) = folder_fault(&store.state_dir()) {
            let folder = store.folder();
            let message = format!("no sync can publish, since {} {fault}", folder.display());
            health.report("folder", message);
        }
        // A target that fails at it has a problem of its own.
        let is_reported = health.record.targets.values().any(Option::is_some);
        if store.are_overrides_pending()
            && health.unrecorded.running_since.is_none()
            && !is_reported
        {
            let message = "the last lock, unlock or grant may not have taken effect everywhere: it was \
                           interrupted, or could not load the configuration. Run `sup-builder sync`";
            health.report("overrides", message);
        }
        if let Some(lapse) = store.keys_lapse() {
            health.report("snapshot", lapse);
        }
        let stamp = health.record.snapshot.as_ref();
        if let Some(message) = stamp.and_then(|it| from_the_future(it, health.now)) {
            health.report("clock", message);
        }
        if health.totals.is_some() {
            health.record.count_publication(store.cache_written());
        }
        health
    }

    /// With the hold.
    fn read_record(
        &mut self,
        store: &Store,
        is_closed: bool,
    ) -> Result<Option<RunRecord>, StoreError> {
        if !is_closed {
            // A folder that cannot be read fails the record too.
            self.held_since = store.hold().ok().flatten();
            return store.record();
        }
        Ok(store.public_record()?.map(|public| {
            (self.held_since, self.hides_unrevoked) = (public.held_since(), public.has_unrevoked);
            public.record
        }))
    }

    /// Seconds since the last good run. Negative if the clock has been set back.
    pub fn age(&self) -> Option<i64> {
        (self.record.last_good_run).map(|then| self.now.saturating_sub(then))
    }

    /// What the targets and the receipts have warned of, which does not fail the host.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.record
            .target_notes
            .values()
            .flat_map(|it| &it.cautions)
            .chain(&self.receipt_failure)
    }

    fn judge_unrecorded(&mut self) {
        if self.unrecorded.failures > 0 {
            let message = "the last sync ended without a record: it was killed, it crashed, the \
                           disk failed it, or it could not take the lock. Run `sup-builder sync` to see why";
            self.report("last-run", message);
            let failures = &mut self.record.failures_in_a_row;
            *failures = failures.saturating_add(self.unrecorded.failures);
        }
        if is_stuck(&self.record, self.unrecorded) {
            let limit = humantime::format_duration(self.record.stuck_after());
            let message = format!(
                "a sync or one of its targets has been running for over {limit}, and holds up \
                 revocations. End it, or raise [status] stuck_after if syncs here take that long"
            );
            self.report("stuck", message);
        }
    }

    fn judge_runs(&mut self, max_age: Option<Duration>) {
        let record = &self.record;
        let mut found = Vec::new();
        if !record.objections.is_empty() {
            let objections = record.objections.join("; ");
            let whose = match record.withheld.is_empty() {
                true => String::new(),
                false => format!(" (a revocation waits for {})", some_of(&record.withheld)),
            };
            found.push((
                "guard",
                format!(
                    "the guard refuses, so revocations wait too: {objections}{whose}. Check \
                     `sync --dry-run`; {}",
                    way_past(&record.objections)
                ),
            ));
        }
        found
            .extend((record.sources.iter().filter_map(|it| it.failure())).map(|it| ("source", it)));
        found.extend((record.publisher_stuck.iter()).map(|it| ("publisher", it.to_string())));
        // The guard, the hold and the targets have problems of their own.
        if let Some(run) = &record.last_run
            && run.has_failed()
        {
            let error = run.error.as_deref().unwrap_or_default();
            found.push(("last-run", format!("the last run failed: {error}")));
        }
        for (name, error) in &record.targets {
            let scope = if name == sup_node::NAME {
                Scope::Host
            } else {
                Scope::Service
            };
            let message = |error: &String| ("target", scope.failure(name, error));
            found.extend(error.as_ref().map(message));
        }
        // A time far ahead would otherwise pass for fresh until the clock got there.
        let is_within = |limit| {
            (self.age()).is_some_and(|age| Duration::from_secs(age.unsigned_abs()) <= limit)
        };
        if let Some(limit) = max_age.filter(|&limit| !is_within(limit)) {
            let limit = humantime::format_duration(limit);
            let message = format!("no good run within {limit}. Check that `sync` is being run");
            found.push(("stale", message));
        }
        for (cause, message) in found {
            self.report(cause, message);
        }
    }

    fn report(&mut self, cause: &'static str, message: impl ToString) {
        let message = message.to_string();
        self.problems.push(Problem { cause, message });
    }
}

/// A sync that meets one of these may have no way to leave a record.
fn folder_fault(folder: &Path) -> Option<&'static str> {
    let room = statvfs(folder).ok()?;
    if room.f_flag.contains(StatVfsMountFlags::RDONLY)
        || matches!(
            access(folder, Access::WRITE_OK),
            Err(Errno::ROFS | Errno::PERM)
        )
    {
        return Some("is read-only. Make it writable, or run `status` where the syncs run");
    }
    // Some file systems count neither blocks nor inodes.
    let is_full = room.f_blocks > 0 && room.f_bfree == 0 || room.f_files > 0 && room.f_ffree == 0;
    is_full.then_some("is full. Free some space")
}
