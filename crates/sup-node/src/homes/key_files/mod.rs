//! `ssh_keys_method = "file"`: a marked block in each `~/.ssh/authorized_keys`.

mod home;
mod moves;
mod record;
mod remarks;
mod round;
mod wanted;

use std::collections::BTreeSet;

use sup_cache::Cache;
use sup_engine::TargetReport;
use sup_io::text::some_of;
use sup_policy::plan::Plan;
use sup_store::{Key, Store, Writer};

use crate::error::NodeError;
use crate::settings::{KeyMethod, Switches};
use home::Home;
use record::{Past, Record};
use round::Round;
use wanted::Duty;

pub(crate) use record::is_kept;

pub(crate) struct KeyFiles<'a> {
    record: Record,
    /// It differs from what is on disk.
    is_unsaved: bool,
    wanted: Switches,
    store: &'a Store,
    writer: Option<&'a Writer>,
}

impl<'a> KeyFiles<'a> {
    /// To be called before `setup` changes what is `applied`. `seems_set_up` is asked where there is
    /// no record of that, as after the loss of the whole state folder.
    pub fn open(
        wanted: Switches,
        applied: Option<Switches>,
        seems_set_up: impl FnOnce() -> bool,
        store: &'a Store,
        writer: Option<&'a Writer>,
        report: &mut TargetReport,
    ) -> Self {
        let uses_files = |it: Switches| it.ssh_keys == Some(KeyMethod::File);
        let loaded = Record::load(store, report);
        let (mut is_unsaved, rota) = (loaded.is_none(), record::rota(store));
        let mut record = loaded.unwrap_or_else(|| {
            let is_unknown = applied.is_none() && uses_files(wanted);
            let past = if rota.is_some()
                || applied.is_some_and(uses_files)
                || is_unknown && record::is_damaged(store, Key::Setup)
            {
                let lost = "the record of key files was lost, so SUP looks for its keys in the home of \
                            everybody in the cache, the previous generation and the ledger";
                report.warnings.push(lost.into());
                Past::Surely
            } else if is_unknown && seems_set_up() {
                Past::Perhaps
            } else {
                Past::Never
            };
            let mut record = Record::recall(store, past);
            // What was lost may have been the record of a removal that is still to be finished.
            record.is_method &= applied.map_or(wanted.ssh_keys.is_some(), uses_files);
            record
        });
        if let Some(rota) = rota.filter(|it| !is_unsaved && it.edition > record.edition) {
            record.catch_up(rota.edition, store);
            is_unsaved = true;
        }
        // Release 0.1.0 counted no saves, and dropped a home that was away when its last key went.
        if !is_unsaved && record.is_method && record.edition == 0 {
            record.catch_up(0, store);
            is_unsaved = true;
        }
        record.is_method |= applied.is_some_and(uses_files);
        Self {
            record,
            is_unsaved,
            wanted,
            store,
            writer,
        }
    }

    /// Whoever is new to the cache has been given no key yet, whatever a lost record said.
    pub(crate) fn note_newcomers(&mut self, plan: &Plan) {
        if self.is_unsaved && !self.record.homes.is_empty() {
            let uids = BTreeSet::from_iter(plan.users.added.iter().filter_map(|it| it.id));
            let homes = self.record.homes.iter_mut();
            (homes.filter(|it| uids.contains(&it.identity.uid))).for_each(Home::presume_nothing);
        }
    }

    /// A change of method takes no key away until `setup` has made the other one work.
    pub(crate) fn note_setup(&mut self) {
        let record = &mut self.record;
        let next = (self.wanted.ssh_keys == Some(KeyMethod::File), false);
        self.is_unsaved |= (record.is_method, record.only_revokes) != next;
        (record.is_method, record.only_revokes) = next;
    }

    /// `is_thorough` visits every home, however many there are. Gives the owners of the files that
    /// keep a block although this host is to have none.
    pub fn follow(
        mut self,
        cache: Option<&Cache<'_>>,
        makes_homes: bool,
        is_thorough: bool,
        report: &mut TargetReport,
    ) -> Result<Vec<String>, NodeError> {
        let Record {
            is_method,
            only_revokes,
            ..
        } = self.record;
        let duty = match self.wanted.ssh_keys {
            None => Duty::Revoke,
            Some(_) if is_method => Duty::Keep { makes_homes },
            Some(_) if only_revokes => Duty::Prune,
            Some(_) => Duty::Withdraw,
        };
        let is_idle = match duty {
            // Without a cache, nobody is known to have lost anything.
            Duty::Keep { .. } | Duty::Prune => cache.is_none(),
            Duty::Withdraw | Duty::Revoke => self.record.homes.is_empty(),
        };
        if !is_idle {
            let (store, writer) = (self.store, self.writer);
            let round = Round::plan(&mut self.record, duty, cache, store, is_thorough)?;
            return round.make(self.is_unsaved, writer, report);
        }
        if let Some(writer) = self.writer.filter(|_| self.is_unsaved) {
            self.record.save(writer)?;
            self.record.save_rota(0, writer)?;
        }
        Ok(Vec::new())
    }
}

/// Gives up on the keys that these people's homes may still hold, and says which homes those were.
/// One in which no revocation has failed gets another visit, which finds again whatever is there.
pub fn forget(owners: &[String], store: &Store, writer: &Writer) -> Result<Vec<String>, NodeError> {
    let mut record: Record = store.get(Key::KeyFiles)?;
    let known = BTreeSet::from_iter(record.homes.iter().map(|it| &it.owner));
    let unknown = Vec::from_iter(owners.iter().filter(|it| !known.contains(it)));
    if !unknown.is_empty() {
        return Err(NodeError::NoHomeOnRecord(some_of(&unknown)));
    }
    let owners = BTreeSet::from_iter(owners);
    let mut paths = Vec::new();
    record.homes.retain_mut(|home| {
        let is_meant = owners.contains(&home.owner);
        if is_meant {
            paths.push(home.path.clone());
            home.folders.clear();
        }
        !is_meant || home.errand.take().is_some()
    });
    record.save(writer)?;
    Ok(paths)
}
