//! How a host's state stands to a backup, to judge by their logs.

use std::collections::HashSet;

use sup_io::text::lossy;
use sup_store::{Store, StoreError};

use crate::contents::Backup;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    /// It has gone on from the backup, or has stood still since.
    Later,
    /// They have a past in common, of which the backup knows more.
    Earlier,
    /// It was begun afresh, as by a timer's sync after the loss.
    Apart,
    /// The host has no log.
    Blank,
}

pub fn log_of(store: &Store) -> Result<Vec<String>, StoreError> {
    (store.log_lines()?.map(|line| Ok(lossy(&line?).into()))).collect()
}

impl History {
    /// `log` is that of `store`.
    pub fn of(store: &Store, log: &[String], backup: &Backup) -> Self {
        let lines = HashSet::<&String>::from_iter(log);
        match backup.log.last() {
            Some(_) if log.is_empty() => Self::Blank,
            Some(last) if lines.contains(last) => Self::Later,
            // A long log drops its oldest lines, but keeps a few.
            Some(_) if store.has_rotated_log() && is_after(log, backup) => Self::Later,
            Some(_) if backup.log.iter().any(|it| lines.contains(it)) => Self::Earlier,
            Some(_) => Self::Apart,
            None => Self::Later,
        }
    }
}

/// Whether its last line is of a later generation than the backup.
fn is_after(log: &[String], backup: &Backup) -> bool {
    let last = log
        .last()
        .and_then(|it| it.parse::<serde_json::Value>().ok());
    last.is_some_and(|it| it["generation"].as_u64() > Some(backup.generation))
}

/// The backup's lines, and then the others of `log`.
pub fn merged_log(log: &[String], backup: &Backup) -> String {
    let known = HashSet::<&String>::from_iter(&backup.log);
    let lines = (backup.log.iter()).chain(log.iter().filter(|it| !known.contains(it)));
    String::from_iter(lines.flat_map(|line| [line.as_str(), "\n"]))
}
