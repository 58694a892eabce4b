//! One run's visits: which homes need one, and what is to be said afterwards.

use std::collections::HashMap;

use sup_cache::{Cache, Record as _, User};
use sup_engine::TargetReport;
use sup_io::text::{lossy, some_of};
use sup_store::{Store, Writer};

use super::home::{Home, Whereabouts};
use super::moves;
use super::record::{self, Past, Record};
use super::remarks::Remarks;
use super::wanted::{Duty, Keys, Stop};
use crate::error::NodeError;
use crate::former_users;
use crate::homes::identity::Identity;
use crate::homes::key_lines::prints;
use crate::homes::visit::{Errand, Sight, Visit};
use crate::homes::worker;

/// Homes for which nothing has changed are visited in turn, this many in a run.
const MOST_ROUTINE_VISITS: usize = 10_000;

pub struct Round<'a> {
    record: &'a mut Record,
    duty: Duty,
    stops: Vec<Stop>,
    /// Where the next run's routine visits begin.
    rota: usize,
    is_record_changed: bool,
    remarks: Remarks,
}

impl<'a> Round<'a> {
    pub fn plan(
        record: &'a mut Record,
        duty: Duty,
        cache: Option<&Cache<'_>>,
        store: &Store,
        is_thorough: bool,
    ) -> Result<Self, NodeError> {
        let keys = cache.map(Keys::of);
        let mut round = Self {
            record,
            duty,
            stops: Vec::new(),
            rota: 0,
            is_record_changed: false,
            remarks: Remarks::default(),
        };
        round.presume_for_released_record(store);
        let mut wanted = Vec::new();
        if let Some(keys) = keys.as_ref().filter(|_| duty.keeps_blocks()) {
            wanted = round.enrol(keys)?;
        }
        if let Some(cache) = cache {
            let destinations = moves::destinations(&round.record.homes, cache)?;
            round.record.homes.extend(destinations);
        }
        let count = round.record.homes.len();
        wanted.resize(count, None);
        let first = record::rota(store).unwrap_or_default().next % count.max(1);
        if count > MOST_ROUTINE_VISITS {
            round.rota = (first + MOST_ROUTINE_VISITS) % count;
        }
        let has_turn = |place| {
            let is_next = (place + count - first) % count < MOST_ROUTINE_VISITS;
            is_next || is_thorough || !duty.keeps_blocks()
        };
        let heirs = round.heirs(&wanted, keys.as_ref())?;
        for (place, lines) in wanted.into_iter().enumerate() {
            let stop = match lines {
                Some(lines) => Stop::current(place, lines),
                None => round.former(place, keys.as_ref(), &heirs)?,
            };
            round.consider(stop, has_turn(place));
        }
        Ok(round)
    }

    /// Release 0.1.0 noted the homes, but not the keys.
    fn presume_for_released_record(&mut self, store: &Store) {
        let homes = &mut self.record.homes;
        let unexamined = Vec::from_iter(homes.iter().map(Home::is_unexamined));
        if self.record.only_revokes || !unexamined.contains(&true) {
            return;
        }
        former_users::in_caches(store, |cache| {
            for known in record::homes_in(cache, Past::Surely) {
                let place = homes.binary_search_by(|it| it.place().cmp(&known.place()));
                if let Some(place) = place.ok().filter(|&it| unexamined[it]) {
                    homes[place].suspect(Whereabouts::Presumed, known.written());
                }
            }
        });
    }

    /// Puts all who have keys on record, and gives their lines by their places there.
    fn enrol(&mut self, keys: &Keys<'_>) -> Result<Vec<Option<String>>, sup_cache::Error> {
        let homes = &mut self.record.homes;
        let (known, mut wanted) = (homes.len(), vec![None; homes.len()]);
        for user in keys.cache.users().iter() {
            let (user, lines) = user.and_then(|user| Ok((user, keys.lines(&user)?)))?;
            if lines.is_empty() {
                continue;
            }
            let (owner, path) = (lossy(user.name()), lossy(user.home()));
            let identity = Identity::of(&user, keys.cache)?;
            match homes[..known].binary_search_by(|it| it.place().cmp(&(identity.uid, &path))) {
                Ok(place) => {
                    let home = &mut homes[place];
                    if home.owner != owner || home.identity != identity {
                        (home.owner, home.identity, home.errand) = (owner.into(), identity, None);
                    }
                    wanted[place] = Some(lines);
                }
                Err(_) => {
                    homes.push(record::new_home(&owner, &path, identity));
                    wanted.push(Some(lines));
                }
            }
        }
        Ok(wanted)
    }

    /// By path, who lives now in a home that was somebody else's, or theirs under another uid.
    fn heirs<'c>(
        &self,
        wanted: &[Option<String>],
        keys: Option<&Keys<'c>>,
    ) -> Result<HashMap<String, User<'c>>, sup_cache::Error> {
        let former = (self.record.homes.iter().zip(wanted)).filter(|(_, lines)| lines.is_none());
        let former = HashMap::<_, _>::from_iter(former.map(|(it, _)| (&*it.path, it.identity.uid)));
        let mut heirs = HashMap::new();
        if let Some(keys) = keys.filter(|_| !former.is_empty()) {
            for user in keys.cache.users().iter() {
                let user = user?;
                let path = lossy(user.home());
                let is_heir = former.get(&*path).is_some_and(|&uid| uid != user.uid());
                if is_heir && (!heirs.contains_key(&*path) || !keys.lines(&user)?.is_empty()) {
                    heirs.insert(path.into(), user);
                }
            }
        }
        Ok(heirs)
    }

    /// For a home whose owner has no keys for it any more.
    fn former<'c>(
        &mut self,
        place: usize,
        keys: Option<&Keys<'c>>,
        heirs: &HashMap<String, User<'c>>,
    ) -> Result<Stop, sup_cache::Error> {
        let home = &mut self.record.homes[place];
        let mut stop = Stop::current(place, String::new());
        stop.is_current = false;
        let Some(keys) = keys else { return Ok(stop) };
        if let Some(user) = keys.owner_of(home)? {
            home.owner = lossy(user.name()).into();
            stop.granted = prints(&keys.lines(&user)?);
        }
        if let Some(heir) = heirs.get(&home.path) {
            stop.heir = Some(Identity::of(heir, keys.cache)?);
            if self.duty.keeps_blocks() {
                stop.lines = keys.lines(heir)?;
            }
        }
        if self.duty == Duty::Revoke {
            stop.granted.clear();
        }
        Ok(stop)
    }

    fn consider(&mut self, mut stop: Stop, has_turn: bool) {
        let home = &self.record.homes[stop.place];
        stop.is_routine = home.errand == Some(self.duty.errand(&stop.lines))
            && (stop.is_current || home.written().is_empty());
        let (is_due, hidden) = (has_turn || !stop.is_routine, home.out_of_sight());
        if is_due || !hidden.is_empty() {
            stop.granted.extend(prints(&stop.lines));
        }
        if is_due {
            self.stops.push(stop);
        } else if !hidden.is_subset(&stop.granted) {
            self.remarks.watched.push(home.owner.clone());
        }
    }

    /// Gives the owners of the files that keep a block although there are to be none.
    pub fn make(
        mut self,
        is_unsaved: bool,
        writer: Option<&Writer>,
        report: &mut TargetReport,
    ) -> Result<Vec<String>, NodeError> {
        self.is_record_changed |= is_unsaved;
        let stops = std::mem::take(&mut self.stops);
        let mut before = Vec::from_iter(stops.iter().map(|it| self.record.homes[it.place].clone()));
        // A key that is not on record could never be revoked. Revoking needs no record.
        let announced = writer.map_or(Ok(()), |writer| self.announce(&stops, writer));
        let errands = stops.iter().zip(&before);
        let errands =
            errands.map(|(stop, home)| self.errand(stop, home, announced.is_ok(), writer));
        let visits = worker::visit(errands.collect());

        moves::strike_off(&mut before, &stops, visits.as_deref().unwrap_or_default());
        let mut answers = visits.iter().flatten();
        for (stop, home) in stops.iter().zip(before) {
            let visit = answers.next().and_then(Option::as_ref);
            self.note(stop, home, visit, announced.is_ok());
            let home = &self.record.homes[stop.place];
            self.remarks.add(home, stop, visit, report);
            if self.is_watching() && !home.out_of_sight().is_subset(&stop.granted) {
                self.remarks.watched.push(home.owner.clone());
            }
        }
        self.drop_finished(&stops);
        let saved = writer.map_or(Ok(()), |writer| {
            if self.is_record_changed {
                self.record.sort();
                self.record.save(writer)?;
            }
            self.record.save_rota(self.rota, writer)
        });
        self.remarks.warn(report);
        visits.map_err(NodeError::Worker)?;
        announced.and(saved).map_err(NodeError::KeysUnrecorded)?;
        match (&self.remarks.silent[..], self.duty) {
            ([], Duty::Withdraw) => Ok(self.remarks.with_block),
            ([], _) => Ok(Vec::new()),
            (owners, _) => Err(NodeError::StuckHomes(some_of(owners))),
        }
    }

    fn announce(&mut self, stops: &[Stop], writer: &Writer) -> Result<(), sup_store::StoreError> {
        let mut has_news = false;
        let is_adding = matches!(self.duty, Duty::Keep { .. });
        for stop in stops
            .iter()
            .filter(|it| is_adding && it.is_current && !it.is_routine)
        {
            let home = &mut self.record.homes[stop.place];
            let new = &stop.granted - &home.written();
            if !new.is_empty() {
                home.suspect(Whereabouts::Announced, new);
                (home.errand, has_news) = (None, true);
            }
        }
        if has_news {
            self.is_record_changed = true;
            self.record.save(writer)?;
            self.record.save_rota(self.rota, writer)?;
        }
        Ok(())
    }

    fn errand(
        &self,
        stop: &Stop,
        home: &Home,
        is_announced: bool,
        writer: Option<&Writer>,
    ) -> Errand {
        let is_adding = stop.is_current && is_announced;
        let makes_home = is_adding && self.duty == Duty::Keep { makes_homes: true };
        Errand {
            home: home.path.clone(),
            identity: home.identity.clone(),
            heir: stop.heir.clone(),
            lines: stop.lines.clone(),
            may_add: is_adding && matches!(self.duty, Duty::Keep { .. }),
            written: home.written(),
            make_for: makes_home.then(|| home.owner.clone()),
            is_dry_run: writer.is_none(),
        }
    }

    /// `home` is as it was before this run's announcement, which only a visit that hangs leaves open.
    fn note(&mut self, stop: &Stop, mut home: Home, visit: Option<&Visit>, is_announced: bool) {
        let noted = &mut self.record.homes[stop.place];
        let Some(visit) = visit else {
            self.is_record_changed |= noted.errand.take().is_some();
            return;
        };
        if home.note(&visit.sight, &stop.granted) {
            self.remarks.in_doubt.push(home.owner.clone());
        }
        if let Sight::Folder(contents) = &visit.sight
            && let Some(heir) = stop.heir.as_ref().filter(|_| visit.trouble.is_none())
            && contents.file_uid == Some(heir.uid)
        {
            home.hand_over(contents.id);
        }
        let is_done = is_announced && home.written().is_subset(&stop.granted);
        home.errand = is_done.then(|| self.duty.errand(&stop.lines));
        self.is_record_changed |= *noted != home;
        *noted = home;
    }

    /// A host that no longer keeps key files stops looking out for folders.
    fn is_watching(&self) -> bool {
        self.record.is_method || self.record.only_revokes
    }

    fn drop_finished(&mut self, stops: &[Stop]) {
        let mut is_finished = vec![false; self.record.homes.len()];
        for stop in stops.iter().filter(|it| !it.is_current) {
            let home = &self.record.homes[stop.place];
            is_finished[stop.place] = match self.is_watching() {
                true => home.folders.is_empty() && home.errand.is_some(),
                false => home.written().is_empty(),
            };
        }
        self.is_record_changed |= is_finished.contains(&true);
        let mut is_finished = is_finished.into_iter();
        self.record
            .homes
            .retain(|_| is_finished.next() != Some(true));
    }
}
