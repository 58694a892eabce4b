//! Locks and grants. A lock in any list stands, and a grant only if no later list lacks it.

use sup_io::failure::Failure;
use sup_model::checked::Moment;
use sup_model::overrides::{Effect, Override, Overrides};
use sup_store::StoreError;

use super::{Work, has_sound_cache};
use crate::history::History;

/// How much the list on this host says of what has happened since the backup.
#[derive(Clone, Copy, PartialEq)]
enum Witness {
    /// It is whole and the latest of all.
    Latest,
    /// It is whole, but the snapshot may be later.
    Whole,
    /// Only the cache is left, which lacks the grants for other hosts.
    Cache,
    /// What it lacks means nothing.
    None,
}

struct Lists<'a> {
    backup: &'a Overrides,
    taken_at: i64,
    published: Option<&'a Overrides>,
    is_published_later: bool,
    own: &'a Overrides,
    witness: Witness,
}

impl Work<'_> {
    pub(super) fn restore_overrides(&mut self) -> Result<(), Failure> {
        let own = match self.here.overrides() {
            Err(StoreError::BadOverrides(_)) => None,
            own => Some(own?),
        };
        let is_whole = self.here.has_list_of_overrides();
        let witness = match self.history {
            History::Earlier | History::Apart => Witness::None,
            _ if is_whole && self.snapshot.is_some_and(|it| it.is_news_here) => Witness::Whole,
            _ if is_whole => Witness::Latest,
            _ if has_sound_cache(self.here) => Witness::Cache,
            _ => Witness::None,
        };
        let own_is_damaged = own.is_none();
        if own_is_damaged && self.snapshot.is_none() {
            self.warn(
                "this host's list of locks is damaged and it has no sound cache, so any lock that was \
                 placed after the backup is lost. Place it again before you sync"
                    .into(),
            );
        }
        let (published, now) = (self.snapshot.map(|it| it.overrides()), sup_engine::now());
        let lists = Lists {
            backup: &self.backup.overrides,
            taken_at: self.backup.taken_at,
            published: published.as_ref(),
            is_published_later: self.later_snapshot().is_some(),
            own: &own.unwrap_or_default(),
            witness,
        };
        let merged = lists.merge(now);
        for it in merged.iter().filter(|it| !has(lists.own, it)) {
            match lists.origin_of(it) {
                Origin::Backup => self.remark(format!("brought back the {it}")),
                Origin::Snapshot => self.remark(format!("took from the snapshot the {it}")),
                Origin::Lifted => self.warn(format!(
                    "brought back the {it}, which seems to have been lifted since. If so, run `unlock` again"
                )),
            }
        }
        let dropped = lists
            .backup
            .iter()
            .filter(|it| it.holds_at(now) && !has(&merged, it));
        for it in dropped.filter(|it| it.effect.is_grant()) {
            self.remark(format!("left out the {it}, which was removed since"));
        }
        if is_whole || own_is_damaged || !merged.is_empty() {
            self.writer.save_overrides(&merged)?;
        }
        Ok(())
    }
}

enum Origin {
    Backup,
    Snapshot,
    /// A later list lacks it.
    Lifted,
}

fn has(list: &Overrides, wanted: &Override) -> bool {
    list.iter().any(|it| it.is_like(wanted))
}

impl Lists<'_> {
    fn later_published(&self) -> Option<&Overrides> {
        self.published.filter(|_| self.is_published_later)
    }

    /// Of one that this host's list lacks.
    fn origin_of(&self, it: &Override) -> Origin {
        match self.later_published() {
            _ if !it.effect.is_lock() && has(self.backup, it) => Origin::Backup,
            _ if !it.effect.is_lock() => Origin::Snapshot,
            _ if self.witness == Witness::Latest => Origin::Lifted,
            Some(published) if !has(published, it) => Origin::Lifted,
            None if self.witness != Witness::None => Origin::Lifted,
            _ if has(self.backup, it) => Origin::Backup,
            _ => Origin::Snapshot,
        }
    }

    fn merge(&self, now: Moment) -> Overrides {
        let mut merged = match self.witness {
            Witness::Latest => self.own,
            _ => self.later_published().unwrap_or(self.backup),
        }
        .clone();
        merged.retain(|it| it.holds_at(now) && !self.was_removed_here(it));
        for own in self.own.iter().filter(|it| it.holds_at(now)) {
            let like = merged.iter().find(|it| it.is_like(own));
            let is_recent = own.is_inherited || own.since >= self.taken_at;
            let is_news = match (like, &own.effect) {
                (None, effect) => effect.is_lock() || is_recent,
                (Some(like), Effect::Lock { ends_work }) => {
                    let outlasts = own.until.unwrap_or(i64::MAX) > like.until.unwrap_or(i64::MAX);
                    outlasts || *ends_work && is_recent && own.effect != like.effect
                }
                // It may have been cut short, or have lost its sudo.
                (Some(like), Effect::Grant { sudo, .. }) => {
                    let has_sudo = matches!(like.effect, Effect::Grant { sudo: true, .. });
                    is_recent && (own.until < like.until || has_sudo && !sudo)
                }
                (Some(_), Effect::Disabled) => false,
            };
            if is_news {
                merged.place(own.clone());
            }
        }
        let others = self
            .published
            .into_iter()
            .chain([self.backup])
            .flat_map(Overrides::iter);
        for lock in others.filter(|it| it.effect.is_lock() && it.holds_at(now)) {
            if !has(&merged, lock) {
                // Nothing brings back the jobs of somebody who was rightly unlocked.
                let effect = Effect::Lock { ends_work: false };
                merged.place(Override {
                    effect,
                    ..lock.clone()
                });
            }
        }
        merged.iter().map(|it| self.with_reason(it)).collect()
    }

    fn was_removed_here(&self, it: &Override) -> bool {
        let Effect::Grant { nodes, .. } = &it.effect else {
            return false;
        };
        let holds_here = || {
            nodes
                .as_ref()
                .is_none_or(|it| it.has(&sup_io::host::node_name()))
        };
        !has(self.own, it)
            && match self.witness {
                Witness::Latest | Witness::Whole => true,
                Witness::Cache => holds_here(),
                Witness::None => false,
            }
    }

    /// A snapshot says neither who placed one nor why.
    fn with_reason(&self, it: &Override) -> Override {
        let mut told = self.own.iter().chain(self.backup.iter());
        let is_same = |other: &&Override| other.is_like(it) && other.since == it.since;
        match told.find(is_same) {
            Some(told) if it.by.is_empty() => Override {
                by: told.by.clone(),
                reason: told.reason.clone(),
                ..it.clone()
            },
            _ => it.clone(),
        }
    }
}
