//! The pushed records. What was pushed after the backup is lost, so what those pushes took away is
//! taken away again, as far as the snapshot shows it.

use std::collections::{BTreeSet, HashMap, HashSet};

use sup_engine::Engine;
use sup_fleet::publisher::succession::LastSnapshot;
use sup_io::failure::Failure;
use sup_io::text::some_of;
use sup_model::checked::Uid;
use sup_model::directory::{Directory, Group, Standing};
use sup_policy::admit::Admitted;
use sup_policy::ledger::Book;
use sup_scim::server::{Database, Dump};

use super::{Host, Work};
use crate::error::BackupError;
use crate::history::History;
use crate::take;

impl Work<'_> {
    pub(super) fn replaces_pushed(&self) -> Result<bool, BackupError> {
        let Some(backed_up) = &self.backup.pushed else {
            return Ok(false);
        };
        match take::pushed(self.here) {
            Ok(Some(own)) if own.continues(backed_up) => Ok(false),
            _ if Database::is_in_use(self.here) => Err(BackupError::Serving),
            _ => Ok(true),
        }
    }

    pub(super) fn restore_pushed(
        &mut self,
        mut dump: Dump,
        book: &Book,
        newcomers: &[String],
    ) -> Result<(), Failure> {
        let mut doubt = None;
        if let Some((snapshot, host)) = self.later_snapshot().zip(self.host)
            && host.takes_pushes
        {
            let restored = self.admit(&dump, book, host)?;
            let mended = follow(&mut dump, &restored, snapshot.directory());
            if !mended.is_empty() {
                let names = some_of(&Vec::from_iter(mended));
                self.remark(format!(
                    "changed the pushed records of {names}, as the snapshot has them"
                ));
            }
            doubt = regained(&self.admit(&dump, book, host)?.directory, snapshot);
            if !newcomers.is_empty() {
                self.warn(format!(
                    "the records of {} were pushed after the backup, so they have no account until \
                     they are pushed again",
                    some_of(newcomers)
                ));
            }
        } else if self.snapshot.is_none() && self.has_published_since() {
            doubt = Some("this host has published changes since".into());
        }
        if dump.is_behind(self.here) {
            doubt.get_or_insert("`serve` has acknowledged changes since".into());
        }
        dump.has_gap = doubt.is_some();
        let (taken_at, again) = (
            self.taken_at(),
            "Have the provider push everyone again, including those whom it has deactivated or deleted",
        );
        self.warn(match doubt {
            Some(why) => format!(
                "the pushed records are as of {taken_at}, and {why}. So every sync fails for now. {again}, \
                 check `sync --dry-run`, and run `sync --force` once"
            ),
            None if self.snapshot.is_some() => {
                format!("whatever was pushed after {taken_at} and not published is lost. {again}")
            }
            None => format!(
                "whatever was pushed after {taken_at} is lost, so the next sync lets in anybody who \
                 was deactivated since. {again}, or `lock` them"
            ),
        });
        Ok(dump.write(&self.engine.store)?)
    }

    /// What a sync would make of these records.
    fn admit(&self, dump: &Dump, book: &Book, host: Host<'_>) -> Result<Admitted, Failure> {
        let trial = self.writer.begin_restore()?;
        let _folder = trial.store.wait_for_lock()?;
        dump.write(&trial.store)?;
        let engine = Engine {
            store: trial.store.clone(),
            ..self.engine.clone()
        };
        let fresh = (host.upstream).preview(&engine.read_only(host.config), &mut book.clone())?;
        Ok(fresh.admitted)
    }

    fn has_published_since(&self) -> bool {
        let backed_up = self.backup.cache.as_ref().map(|it| &it.0[..]);
        matches!(self.history, History::Later | History::Blank)
            && matches!(self.here.live(), Ok(Some(live)) if Some(live.bytes()) != backed_up)
    }
}

/// Deactivates, removes keys and sets members as `published` has it. Gives whose records that changes.
fn follow(dump: &mut Dump, restored: &Admitted, published: &Directory) -> BTreeSet<String> {
    let (mut mended, directory) = (BTreeSet::new(), &restored.directory);
    let later = HashMap::<Uid, _>::from_iter(published.users.iter().map(|it| (it.uid, it)));
    let users = directory.users.iter().zip(&restored.user_origins);
    let users = Vec::from_iter(users.filter_map(|(user, origin)| Some((user, origin.as_ref()?))));
    for &(user, origin) in users.iter().filter(|it| it.0.standing == Standing::Active) {
        let Some(later) = later
            .get(&user.uid)
            .filter(|it| it.standing == Standing::Active)
        else {
            dump.deactivate(origin);
            mended.insert(user.name.as_str().into());
            continue;
        };
        for key in user.keys.iter().filter(|it| !later.keys.contains(it)) {
            let blob = key
                .as_str()
                .split_whitespace()
                .find(|it| it.starts_with("AAAA"));
            dump.remove_value(origin, blob.unwrap_or(key.as_str()));
            mended.insert(user.name.as_str().into());
        }
    }

    // Joining matters too, since a group may deny.
    let by_uid = HashMap::<Uid, _>::from_iter(users.iter().map(|it| (it.0.uid, *it)));
    let later = HashMap::<_, _>::from_iter(published.groups.iter().map(|it| (key_of(it), it)));
    let groups = directory.groups.iter().zip(&restored.group_origins);
    let groups = groups.filter_map(|(group, origin)| Some((group, origin.as_ref()?)));
    for (group, origin) in groups.filter(|(it, _)| !it.is_refused()) {
        let before = members(group, directory);
        let after = later.get(&key_of(group)).map(|it| members(it, published));
        let after = after.unwrap_or_default();
        for (user, member) in (before.symmetric_difference(&after)).filter_map(|it| by_uid.get(it))
        {
            dump.set_membership(origin, member, after.contains(&user.uid));
            mended.insert(user.name.as_str().into());
        }
    }
    mended
}

fn key_of(group: &Group) -> Result<u32, &str> {
    (group.identity.claimed_gid()).ok_or(group.identity.name())
}

fn members(group: &Group, directory: &Directory) -> HashSet<Uid> {
    let users = (group.members.iter()).filter_map(|&it| directory.users.get(it as usize));
    users.map(|it| it.uid).collect()
}

/// Who would get back something that the nodes have taken from them.
fn regained(restored: &Directory, snapshot: &LastSnapshot) -> Option<String> {
    let mut gains = snapshot.takes_from(restored);
    let ends = snapshot
        .directory()
        .users
        .iter()
        .filter_map(|it| Some((it.uid, it.expiry?)));
    let ends = HashMap::<Uid, _>::from_iter(ends);
    for user in restored
        .users
        .iter()
        .filter(|it| !it.is_parked_at(sup_engine::now()))
    {
        if (ends.get(&user.uid)).is_some_and(|&end| user.expiry.is_none_or(|it| it > end)) {
            gains
                .entry(user.name.as_str())
                .or_insert("a later end".into());
        }
    }
    let gains = Vec::from_iter(gains.iter().map(|(name, gain)| format!("{name} {gain}")));
    (!gains.is_empty()).then(|| format!("would give back to {}", some_of(&gains)))
}
