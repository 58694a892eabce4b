//! Bringing a ledger from a backup up to date, so that no id changes hands or is given twice.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use sup_model::checked::fold_case;
use sup_model::directory::{Directory, Standing, User};
use sup_model::findings::IdField;

use super::book::{Book, Holder, Notes, Profile, Register, State};
use crate::accounts::{Accounts, NamePolicy};

/// A directory that was published after the backup.
pub struct Published<'a> {
    pub directory: &'a Directory,
    pub rules: &'a Accounts,
    /// The records that came since are lost too, and will come again with new stable ids.
    pub are_records_lost: bool,
    /// Seconds since 1970.
    pub now: i64,
}

impl Notes {
    fn has_released(&self, field: IdField, id: u32) -> bool {
        let released = match field {
            IdField::Uid => &self.released_uids,
            IdField::Gid => &self.released_gids,
        };
        let mut from = released.range((id, String::new())..);
        from.next().is_some_and(|it| it.0 == id)
    }
}

impl Holder {
    fn may_have_become(&self, later: &Self) -> bool {
        match (&self.stable_id, &later.stable_id) {
            _ if later.is_called(self.name_in_source()) || later.is_called(&self.name) => true,
            (Some(_), Some(_)) => self.fingerprint() == later.fingerprint(),
            // A rename, which only an id from the source can show.
            _ => self.state == State::Present && !self.is_assigned,
        }
    }
}

impl Book {
    /// Whether it has grown out of `earlier`, and so knows all that it knew.
    pub fn continues(&self, earlier: &Self) -> bool {
        let (uids, gids) = (self.users.by_id(), self.groups.by_id());
        let is_known = |(field, holder): (IdField, &Holder)| {
            let by_id = if field == IdField::Uid { &uids } else { &gids };
            holder.ids().all(|id| {
                let mut later = by_id.get(id).map(|it| &self.register(field)[it]);
                self.notes.has_released(field, id) || later.any(|it| holder.may_have_become(it))
            })
        };
        let is_reserved = |&id: &u32| {
            self.notes.spent.contains(&id)
                || uids.get(id).chain(gids.get(id)).next().is_some()
                || self.notes.has_released(IdField::Uid, id)
                || self.notes.has_released(IdField::Gid, id)
        };
        let ranges = self.notes.subids.known();
        !self.notes.awaits_import
            && (earlier.notes.subids.held.iter()).all(|it| ranges.has(it))
            && earlier.holders().all(is_known)
            && earlier.notes.spent.iter().all(is_reserved)
    }

    /// Keeps out of the pool the ids that only a ledger with another past has given. Files may bear them.
    pub fn reserve_ids_of(&mut self, other: &Self) {
        let ids = other.holders().filter(|(_, it)| it.is_assigned);
        self.reserve(ids.map(|(field, it)| (field, it.id)));
        (self.notes.subids).learn(other.notes.subids.held.clone());
    }

    fn reserve(&mut self, ids: impl Iterator<Item = (IdField, u32)>) {
        let held = HashSet::<u32>::from_iter(self.holders().flat_map(|(_, it)| it.ids()));
        for (field, id) in ids {
            if !held.contains(&id) && !self.notes.has_released(field, id) {
                self.notes.spent.insert(id);
            }
        }
    }

    /// Gives the names of the users who are new to it.
    pub fn catch_up(&mut self, published: &Published<'_>) -> Vec<String> {
        let lineage = &published.directory.lineage;
        for (uid, name) in &lineage.released {
            let note = (*uid, String::from_utf8_lossy(name).into_owned());
            if !self.notes.released_uids.contains(&note) {
                // Nobody in the backup may have held it.
                let _ = self.release(&uid.to_string(), &[IdField::Uid], true);
                self.notes.released_uids.insert(note);
            }
        }
        let recent = lineage.recent.iter();
        let fingerprints = recent.filter_map(|it| Some(((it.field, it.id), it.fingerprint?)));
        let learning = Learning {
            published,
            fingerprints: fingerprints.collect(),
        };
        let newcomers = learning.users(&mut self.users);
        learning.groups(&mut self.groups);
        let ranges = published.directory.tables.rows();
        self.notes.subids.overrule(ranges.unwrap_or_default());
        // Those who came and went.
        self.reserve(lineage.recent.iter().map(|it| (it.field, it.id)));
        newcomers
    }
}

struct Learning<'a> {
    published: &'a Published<'a>,
    fingerprints: BTreeMap<(IdField, u32), u64>,
}

impl Learning<'_> {
    fn users(&self, register: &mut Register) -> Vec<String> {
        let directory = self.published.directory;
        let mut other_uids = HashMap::<u32, Vec<u32>>::new();
        for (uid, other) in directory.lineage.other_uids() {
            other_uids.entry(uid).or_default().push(other);
        }
        let groups = directory.groups.iter().filter_map(|it| it.identity.gid());
        let gids = HashSet::<u32>::from_iter(groups.map(|it| it.get()));
        let (by_id, mut met, mut newcomers) = (register.by_id(), HashSet::new(), Vec::new());
        for user in &directory.users {
            let (uid, name) = (user.uid.get(), user.name.as_str());
            let others = other_uids.get(&uid).map_or(&[][..], Vec::as_slice);
            let mut known = [uid].into_iter().chain(others.iter().copied());
            let known = known.find_map(|id| by_id.get(id).next());
            let state = match user.standing {
                Standing::Left => State::Disabled,
                _ => State::Present,
            };
            let place = known.filter(|it| !met.contains(it)).unwrap_or_else(|| {
                let mut holder = self.newcomer(IdField::Uid, uid, name, state);
                holder.profile = (holder.state == state).then(|| profile(user, &gids));
                newcomers.push(name.into());
                register.add(holder);
                register.iter().len() - 1
            });
            met.insert(place);
            if known == Some(place) {
                self.update(register.edit(place), uid, name, state);
            }
            let unknown = others.iter().filter(|&&it| by_id.get(it).next().is_none());
            register.edit(place).former_ids.extend(unknown);
        }
        self.note_departures(register, &met, &directory.refused.users);
        newcomers
    }

    fn groups(&self, register: &mut Register) {
        let directory = self.published.directory;
        let identities = directory.groups.iter().map(|it| &it.identity);
        let groups = identities.filter_map(|it| Some((it.gid()?.get(), it.name())));
        let groups = BTreeSet::from_iter(groups);
        // Those that are published as they were are nobody else's past.
        let has_changed = |it: &Holder| !groups.contains(&(it.id, it.name.as_str()));
        let changed = (register.iter().enumerate()).filter(|it| has_changed(it.1));
        let named = changed.filter(|(_, it)| it.state.holds_name());
        let by_name = HashMap::<_, _>::from_iter(named.map(|(place, it)| (it.name.clone(), place)));
        let (by_id, mut met) = (register.by_id(), HashSet::new());
        for &(gid, name) in &groups {
            let fingerprint = self.fingerprints.get(&(IdField::Gid, gid));
            let may_be_it = |place: &usize| {
                let own = register[*place].fingerprint();
                !met.contains(place) && fingerprint.is_none_or(|&it| own == Some(it))
            };
            let same = || (by_id.get(gid)).find(|&it| register[it].name == name);
            let renamed = || {
                let was_there = |it: &Holder| it.state.holds_name() || fingerprint.is_some();
                let places = by_id.get(gid).filter(may_be_it);
                (places.filter(|&it| has_changed(&register[it])))
                    .find(|&it| was_there(&register[it]))
            };
            let renumbered = || {
                let is_free = by_id.get(gid).next().is_none();
                by_name
                    .get(name)
                    .copied()
                    .filter(|it| is_free && may_be_it(it))
            };
            match same().or_else(renamed).or_else(renumbered) {
                Some(place) => {
                    self.update(register.edit(place), gid, name, State::Present);
                    met.insert(place);
                }
                None => {
                    met.insert(register.iter().len());
                    register.add(self.newcomer(IdField::Gid, gid, name, State::Present));
                }
            }
        }
        self.note_departures(register, &met, &directory.refused.groups);
    }

    /// One whom the next sync may not find at once waits as `Imported`, and so keeps the id.
    fn newcomer(&self, field: IdField, id: u32, name: &str, state: State) -> Holder {
        let Published { rules, now, .. } = *self.published;
        let mut holder = Holder::new(id, name, state, now);
        holder.is_assigned = true;
        let is_name_the_sources = rules.spelling.is_plain()
            && (field == IdField::Gid || rules.names == NamePolicy::Attribute);
        match self.fingerprints.get(&(field, id)) {
            _ if self.published.are_records_lost && state == State::Present => {
                holder.state = State::Imported;
            }
            Some(&fingerprint) => holder.await_fingerprint(fingerprint),
            None if !is_name_the_sources && state == State::Present => {
                holder.state = State::Imported;
            }
            None => {}
        }
        holder
    }

    fn update(&self, holder: &mut Holder, id: u32, name: &str, state: State) {
        if holder.id != id {
            holder.former_ids.retain(|&former| former != id);
            (holder.former_ids).push(std::mem::replace(&mut holder.id, id));
        }
        holder.name = name.into();
        // An import that SUP has never met in the source can be found only as such.
        if holder.state != State::Imported {
            holder.enter(state, self.published.now);
        }
    }

    /// Or a namesake would inherit their id. A refused record is no departure, while its name is its own.
    fn note_departures(
        &self,
        register: &mut Register,
        met: &HashSet<usize>,
        refused: &BTreeSet<String>,
    ) {
        let names = met
            .iter()
            .map(|&it| fold_case(&register[it].name).into_owned());
        let names = HashSet::<String>::from_iter(names);
        for place in (0..register.rows.len()).filter(|it| !met.contains(it)) {
            let name = fold_case(&register[place].name);
            let is_refused = refused.contains(&*name) && !names.contains(&*name);
            if register[place].state.holds_name() && !is_refused {
                register.edit(place).enter(State::Left, self.published.now);
            }
        }
    }
}

fn profile(user: &User, gids: &HashSet<u32>) -> Profile {
    let gid = user.gid.get();
    Profile {
        gid,
        is_gid_derived: gid == user.uid.get() && !gids.contains(&gid),
        gecos: user.gecos.as_str().into(),
        home: user.home.as_str().into(),
    }
}
