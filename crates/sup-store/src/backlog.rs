//! Who works on a target, and what other runs have left for it meanwhile.
//!
//! A target's turn is taken and given back only under the lock. So whoever finds it taken knows that
//! its holder will see the backlog.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_cache::file::CACHE_NAME;
use sup_io::atomic_file::remove_if_there;
use sup_model::standstill::Standstill;

use crate::cluster_view;
use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::live::LiveCache;
use crate::lock::Locked;
use crate::staging::link_or_copy;
use crate::turn::{Job, Turn};
use crate::writer::Writer;
use crate::{accepted, overrides};

/// A pass of a target that has begun and is not on record.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// In seconds since 1970.
    pub since: i64,
    /// What the next pass takes over, if this one is killed.
    taken: Backlog,
    /// What has come since it began.
    pub waiting: Option<Backlog>,
}

/// What a target must know of one run or several, and cannot see in the folder.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Backlog {
    pub occasion: Occasion,
    /// Why the last sync has published no new directory.
    pub trouble: Option<Standstill>,
    /// Tells the settings that it is to follow.
    pub settings: String,
    pub is_forced: bool,
    pub follows_lost_state: bool,
    /// The guard's window is to count what other nodes lose by it.
    pub is_counted: bool,
    /// The list of locks and grants has changed.
    pub has_overrides: bool,
    /// Somebody may lose something.
    pub is_urgent: bool,
}

/// Why the targets are asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    /// The guard has approved a read of the upstream.
    Read,
    /// The live generation stands, but for locks and grants.
    #[default]
    Overrides,
    Rollback,
}

/// Differs once anything that the targets follow has been replaced.
#[derive(PartialEq)]
pub struct Edition(Vec<Option<(u64, i64, i64)>>);

impl Work {
    pub fn begun(taken: Backlog) -> Self {
        Self {
            since: Timestamp::now().as_second(),
            taken,
            waiting: None,
        }
    }

    pub fn unfinished(self) -> Backlog {
        self.waiting.iter().fold(self.taken, Backlog::then)
    }

    pub fn is_older_than(&self, limit: Duration) -> bool {
        let took = Timestamp::now().as_second().saturating_sub(self.since);
        u64::try_from(took).is_ok_and(|took| took > limit.as_secs())
    }
}

impl Backlog {
    pub fn then(self, later: &Self) -> Self {
        let is_amendment = later.occasion == Occasion::Overrides;
        let keeps_settings = is_amendment && self.occasion == Occasion::Read;
        let is_undone = later.occasion == Occasion::Rollback;
        Self {
            occasion: if is_amendment {
                self.occasion
            } else {
                later.occasion
            },
            trouble: (later.trouble.clone()).or(self.trouble.filter(|_| is_amendment)),
            settings: if keeps_settings {
                self.settings
            } else {
                later.settings.clone()
            },
            is_forced: self.is_forced && !is_undone || later.is_forced,
            follows_lost_state: self.follows_lost_state || later.follows_lost_state,
            is_counted: self.is_counted || later.is_counted,
            has_overrides: self.has_overrides || later.has_overrides,
            is_urgent: self.is_urgent || later.is_urgent,
        }
    }
}

impl Store {
    pub fn edition(&self) -> Edition {
        let kept = (accepted::FILES.iter().chain(&overrides::FILES)).chain(&cluster_view::FILES);
        let paths = kept.map(|name| self.state_dir().join(name));
        let identities = paths.chain([self.dir.join(CACHE_NAME)]).map(|path| {
            let file = path.metadata().ok()?;
            Some((file.ino(), file.mtime(), file.mtime_nsec()))
        });
        Edition(identities.collect())
    }

    /// Whether somebody is working on it. Under the lock, only their death changes that.
    pub fn is_busy(&self, target: &str) -> bool {
        self.is_taken(Job::Target(target)).unwrap_or(false)
    }

    /// The cache that a target was last told of, if a later one was published while it was busy.
    pub fn last_given_to(&self, target: &str) -> Option<LiveCache> {
        LiveCache::open(self.state_dir().join(behind(target))).ok()?
    }
}

impl Writer {
    /// `None` if it is busy.
    pub fn turn_at(&self, target: &str, _lock: &Locked) -> Result<Option<Turn>, StoreError> {
        self.store.try_turn(Job::Target(target))
    }

    /// Before the cache is replaced. One that the target has missed too is not kept.
    pub fn leave_behind(&self, target: &str) -> Result<(), StoreError> {
        let (_lock, path) = (self.lock_briefly()?, self.state_dir().join(behind(target)));
        if path.exists() {
            return Ok(());
        }
        link_or_copy(&self.store.cache_path(), &path).map_err(failed("write", &path))
    }

    pub fn note_caught_up(&self, target: &str) -> Result<(), StoreError> {
        let (_lock, path) = (self.lock_briefly()?, self.state_dir().join(behind(target)));
        remove_if_there(&path).map_err(failed("remove", &path))
    }
}

fn behind(target: &str) -> String {
    format!("behind-{target}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(occasion: Occasion, settings: &str, is_forced: bool) -> Backlog {
        Backlog {
            occasion,
            settings: settings.into(),
            is_forced,
            ..Backlog::default()
        }
    }

    #[test]
    fn a_forced_read_outlasts_all_but_a_rollback() {
        use Occasion::{Overrides, Read, Rollback};
        for (later, expected) in [
            (Overrides, (Read, "approved", true)),
            (Read, (Read, "later", true)),
            (Rollback, (Rollback, "later", false)),
        ] {
            let both = run(Read, "approved", true).then(&run(later, "later", false));
            assert_eq!((both.occasion, &*both.settings, both.is_forced), expected);
        }
    }
}
