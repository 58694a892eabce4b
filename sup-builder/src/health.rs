//! Whether all is well, as far as the folder alone can tell.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use sup_cache::Counts;
use sup_engine::{RunError, Scope};
use sup_store::{RunRecord, Store};

pub struct Health {
    pub now: i64,
    /// Of the live cache, if it is usable.
    pub totals: Option<Counts>,
    pub record: RunRecord,
    pub held_since: Option<Timestamp>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Problem {
    /// For scripts.
    pub cause: &'static str,
    pub message: String,
}

impl Health {
    pub fn examine(store: &Store, max_age: Option<Duration>) -> Self {
        let mut health = Self {
            now: Timestamp::now().as_second(),
            totals: None,
            record: RunRecord::default(),
            held_since: None,
            problems: Vec::new(),
        };
        match store.check() {
            Ok(totals) => health.totals = Some(totals),
            Err(error) => health.report("cache", error),
        }
        // A folder that cannot be read fails the record below too.
        health.held_since = store.hold().ok().flatten();
        if let Some(since) = health.held_since {
            health.report("hold", RunError::Held(since));
        }
        match store.record() {
            Ok(Some(record)) => {
                health.record = record;
                health.judge_runs(max_age);
            }
            Ok(None) => health.report("record", "no run is on record. Run `sup-builder sync`"),
            Err(error) => health.report("record", error),
        }
        if store.have_keys_expired() {
            let message = "the last snapshot is older than [source] max_age, so nobody's keys work. \
                           Check the publisher, and that this node can reach it";
            health.report("snapshot", message);
        }
        if health.totals.is_some() {
            health.record.count_publication(store.cache_written());
        }
        health
    }

    /// Seconds since the last good run. Negative if the clock has been set back.
    pub fn age(&self) -> Option<i64> {
        (self.record.last_good_run).map(|then| self.now.saturating_sub(then))
    }

    fn judge_runs(&mut self, max_age: Option<Duration>) {
        let record = &self.record;
        let mut found = Vec::new();
        if !record.objections.is_empty() {
            let objections = record.objections.join("; ");
            found.push((
                "guard",
                format!(
                    "the guard refuses, so revocations wait too: {objections}. Check \
                     `sync --dry-run`; if the change is intended, run `sync --force` once"
                ),
            ));
        }
        // The guard, the hold and the targets have problems of their own.
        if let Some(run) = &record.last_run
            && ["failed", "stopped-by-strict"].contains(&run.result.as_str())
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
