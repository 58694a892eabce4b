//! `[status]`: the run record as a text file for node_exporter.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use sup_config::{ConfigError, FilePath, Lazy, Section, Time};
use sup_io::atomic_file::{Draft, overwrite};
use sup_store::{RunRecord, SnapshotAge, Store};
use tracing::warn;

use crate::health;

/// Each is a time series for Prometheus to keep.
pub const MOST_NAMED: usize = 100;

sup_config::keys! {
    /// What SUP writes for [monitoring](../operations/monitoring.md).
    pub struct StatusKeys {
        /// A `.prom` file in the folder of node_exporter's textfile collector. SUP writes its
        /// [metrics](../operations/monitoring.md#metrics) there after every rollback, and after
        /// every sync but a dry run.
        metrics_file: Lazy<FilePath>,
        /// A sync that has been running for longer counts as stuck, which fails `status`, `doctor`
        /// and the metrics.
        stuck_after: Time = "15m",
    }
}

impl StatusKeys {
    pub fn read(root: &Section) -> Result<(Option<PathBuf>, Duration), ConfigError> {
        let keys: Self = root.table("status")?;
        Ok((check_path(&keys.metrics_file)?, keys.stuck_after.0))
    }
}

fn check_path(metrics_file: &Lazy<FilePath>) -> Result<Option<PathBuf>, ConfigError> {
    let Some(FilePath(path)) = metrics_file.optional()? else {
        return Ok(None);
    };
    if path.extension().is_none_or(|extension| extension != "prom") {
        let why = "must end in .prom, or node_exporter would not read it";
        return Err(metrics_file.invalid(why));
    }
    // The run record keeps it for commands that start in another folder.
    Ok(Some(std::path::absolute(&path).unwrap_or(path)))
}

/// Writes the file, if one is configured. The exit status is about the cache, so this cannot fail.
pub fn export(record: &RunRecord, store: &Store) {
    let Some(path) = &record.metrics_file else {
        return;
    };
    let age = store.validity().and_then(|it| it.age);
    let text = render(record, age, !matches!(store.hold(), Ok(None)));
    if let Err(cause) = Draft::write_shared(path, text.as_bytes(), 0o644).and_then(Draft::commit)
        && overwrite(path, text.as_bytes()).is_err()
    {
        // No metrics at all are better than old good news.
        let _ = fs::remove_file(path);
        warn!("cannot write the metrics to {}: {cause}", path.display());
    }
}

pub fn heading(name: &str, help: &str) -> String {
    format!("# HELP sup_{name} {help}\n# TYPE sup_{name} gauge\n")
}

fn render(record: &RunRecord, age: Option<SnapshotAge>, is_held: bool) -> String {
    let (totals, run) = (&record.totals, record.last_run.as_ref());
    let is_stuck = (record.work.values()).any(|it| it.is_older_than(record.stuck_after()));
    let has_succeeded = !is_stuck && run.is_some_and(|run| run.error.is_none());
    let waiting = health::waiting(record);
    let waiting = BTreeSet::from_iter(waiting.iter().map(|it| (it.user, it.target)));
    let waiting_users = BTreeSet::from_iter(waiting.iter().map(|it| it.0)).len();
    #[rustfmt::skip]
    let gauges: [(&str, &dyn Display, &str); _] = [
        ("generation", &record.generation, "How many times a cache has been published."),
        ("cache_change_timestamp_seconds", &record.cache_written.unwrap_or_default().0, "When the cache was last replaced."),
        ("last_good_run_timestamp_seconds", &record.last_good_run.unwrap_or(0), "When the cache last agreed with the source."),
        ("last_run_timestamp_seconds", &run.map_or(0, |run| run.ended), "When the last run ended."),
        ("last_run_duration_seconds", &run.map_or(0.0, |run| run.seconds), "How long the last run took."),
        ("last_run_success", &u8::from(has_succeeded), "Whether the last run exited 0."),
        ("consecutive_failures", &record.failures_in_a_row, "Runs since the last one that exited 0."),
        ("guard_refusing", &u8::from(!record.objections.is_empty()), "Whether a refusal by the guard stands."),
        ("rollback_hold", &u8::from(is_held), "Whether a rollback holds."),
        ("unrevoked_users", &waiting_users, "People whose revocation has not taken effect."),
        ("refused_records", &record.refused, "Records of the source that were left out."),
        ("users", &totals.users, "Users in the cache, the parked included."),
        ("parked_users", &totals.parked, "Parked users in the cache."),
        ("groups", &totals.groups, "Groups in the cache."),
        ("memberships", &totals.memberships, "Memberships in the cache."),
        ("ssh_keys", &totals.keys, "SSH keys in the cache."),
        ("netgroups", &totals.netgroups, "Netgroups in the cache."),
    ];
    let mut text = String::new();
    for (name, value, help) in gauges {
        text += &format!("{}sup_{name} {value}\n", heading(name, help));
    }
    for (name, value, help) in health::snapshot(record).into_iter().flat_map(|it| {
        // A time in the future would silence an alert on the snapshot's age.
        let age = age.as_ref().filter(|age| age.stamp == *it);
        let signed_at = age.map_or(it.signed_at, |age| age.counted_from);
        let is_ahead = it.is_from_the_future(Timestamp::now().as_second());
        [
            (
                "snapshot_serial",
                it.serial.to_string(),
                "The serial of the last snapshot that was applied or published.",
            ),
            (
                "snapshot_signed_timestamp_seconds",
                signed_at.to_string(),
                "When that snapshot was signed, or arrived if that is earlier.",
            ),
            (
                "snapshot_from_future",
                u8::from(is_ahead).to_string(),
                "Whether it was signed in the future, so that a clock is wrong.",
            ),
        ]
    }) {
        text += &format!("{}sup_{name} {value}\n", heading(name, help));
    }
    if record.snapshot.is_some() {
        let stuck = record.publisher_stuck.as_ref();
        text += &heading(
            "publisher_stuck",
            "Whether the publisher sends no new directory.",
        );
        text += &format!("sup_publisher_stuck {}\n", u8::from(stuck.is_some()));
    }
    if !record.sources.is_empty() {
        let mut success = heading(
            "source_success",
            "Whether the source was read, and passed the guard.",
        );
        let mut times = heading(
            "source_last_good_timestamp_seconds",
            "When the cache last agreed with the source.",
        );
        for source in &record.sources {
            let (label, time) = (
                format!("{{source={:?}}}", source.name),
                source.last_good.unwrap_or(0),
            );
            success += &format!(
                "sup_source_success{label} {}\n",
                u8::from(!source.is_behind())
            );
            times += &format!("sup_source_last_good_timestamp_seconds{label} {time}\n");
        }
        text += &(success + &times);
    }
    if !record.targets.is_empty() {
        text += &heading("target_success", "Whether the target is up to date.");
    }
    for (name, error) in &record.targets {
        let value = u8::from(error.is_none());
        text += &format!("sup_target_success{{target={name:?}}} {value}\n");
    }
    if !waiting.is_empty() {
        text += &heading("unrevoked", "A revocation that has not taken effect.");
    }
    for (user, target) in waiting.into_iter().take(MOST_NAMED) {
        let user = user.replace('\\', r"\\").replace('"', r#"\""#);
        text += &format!("sup_unrevoked{{target={target:?},user=\"{user}\"}} 1\n");
    }
    text
}
