//! Finds who in the ledger each record is. The surest evidence is weighed first.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sup_model::checked::fold_case;
use sup_model::index::Index;

use super::candidate::Candidate;
use super::retired::before_deletion;
use crate::ledger::{Holder, IdIndex, Register, State, fingerprint};

pub fn recognise<T>(
    candidates: &mut [Candidate<T>],
    register: &Register,
    by_id: &IdIndex,
    contested: &BTreeSet<u32>,
) {
    if register.iter().len() == 0 {
        return;
    }
    let mut matching = Matching {
        taken_by: vec![None; register.iter().len()],
        unknown: (0..candidates.len()).collect(),
        candidates,
        register,
    };
    matching.by_stable_id();
    matching.by_fingerprint();
    matching.by_name_and_id(by_id);
    matching.by_renamed_id(by_id, contested);
    matching.by_name();
    matching.by_restored_name();
}

/// The ids that a record claims although their holder has a record too, which is beyond doubt
/// or was so `before`.
pub fn contested<T>(
    candidates: &[Candidate<T>],
    register: &Register,
    before: &BTreeSet<u32>,
) -> BTreeSet<u32> {
    let held = |it: &Candidate<T>| Some(register[it.holder?].id);
    let denied = candidates.iter().filter(|it| it.id != it.claimed_id);
    let claims = denied.filter_map(|it| it.claimed_id.filter(|&id| held(it) != Some(id)));
    let claims: HashSet<u32> = claims.collect();
    if claims.is_empty() {
        return BTreeSet::new();
    }
    let sure = candidates
        .iter()
        .filter(|it| !it.is_doubtful || held(it).is_some_and(|id| before.contains(&id)));
    sure.filter_map(held)
        .filter(|id| claims.contains(id))
        .collect()
}

struct Matching<'a, T> {
    candidates: &'a mut [Candidate<T>],
    register: &'a Register,
    /// For each holder, the place of their record.
    taken_by: Vec<Option<usize>>,
    /// The places of the records that no pass has bound.
    unknown: Vec<usize>,
}

impl<'a, T> Matching<'a, T> {
    /// Binds each record still unknown to the free holder that `find` gives.
    fn pass(&mut self, find: impl Fn(&Candidate<T>, &dyn Fn(&usize) -> bool) -> Option<usize>) {
        let is_free = |holder: &usize| self.is_free(*holder);
        let found = self
            .unknown()
            .filter_map(|(place, it)| Some((place, find(it, &is_free)?)));
        self.bind(found.collect());
    }

    /// `found` are the places of records, each with that of a holder.
    fn bind(&mut self, found: Vec<(usize, usize)>) {
        let mut is_bound = vec![false; self.candidates.len()];
        for (place, holder) in found {
            if let Some(first) = self.taken_by[holder] {
                self.candidates[first].is_doubtful = true;
            } else {
                self.taken_by[holder] = Some(place);
                self.candidates[place].holder = Some(holder);
                is_bound[place] = true;
            }
        }
        self.unknown.retain(|&place| !is_bound[place]);
    }

    fn unknown(&self) -> impl Iterator<Item = (usize, &Candidate<T>)> {
        let records = self.unknown.iter().map(|&it| (it, &self.candidates[it]));
        records.filter(|(_, it)| it.holder.is_none())
    }

    fn is_free(&self, holder: usize) -> bool {
        self.taken_by[holder].is_none()
    }

    fn free_holders(&self) -> impl Iterator<Item = (usize, &'a Holder)> {
        self.register
            .iter()
            .enumerate()
            .filter(|(place, _)| self.is_free(*place))
    }

    fn by_stable_id(&mut self) {
        let holders = self
            .free_holders()
            .filter_map(|(place, it)| Some((it.stable_id.as_deref()?, place)));
        let places = Index::from_iter(holders);
        let sought = self
            .unknown()
            .filter_map(|(place, it)| Some((it.stable_id()?, place)));
        let found = places
            .get_each(sought)
            .filter_map(|(place, it)| Some((place, it.last()?)));
        let found = found.collect();
        self.bind(found);
    }

    /// Those whom a restored ledger has from the snapshot.
    fn by_fingerprint(&mut self) {
        let holders = self.free_holders();
        let awaited = holders.filter_map(|(place, it)| Some((it.awaited_fingerprint()?, place)));
        let places = HashMap::from_iter(awaited);
        if !places.is_empty() {
            self.pass(|it, _| {
                let identity = it.stable_id().unwrap_or(&it.source_name);
                places.get(&fingerprint(identity)).copied()
            });
        }
    }

    /// This is what survives a move to another source, or a restore with new UUIDs.
    fn by_name_and_id(&mut self, by_id: &IdIndex) {
        let sought = self
            .unknown()
            .filter_map(|(place, it)| Some((it.claimed_id?, place)));
        let found = by_id.get_each(sought).filter_map(|(place, mut holders)| {
            let name = &self.candidates[place].source_name;
            let holder = holders.find(|&it| self.is_free(it) && self.register[it].is_called(name));
            Some((place, holder?))
        });
        self.bind(found.collect());
    }

    /// Without stable ids, an id that was here last run and now has another name is a rename, if the
    /// old name is gone, the new one was nobody's, and nobody else had claimed the id. Otherwise it
    /// may be one person reaching for another's id.
    fn by_renamed_id(&mut self, by_id: &IdIndex, contested: &BTreeSet<u32>) {
        let register = self.register;
        let present = self
            .free_holders()
            .filter(|(_, it)| it.state == State::Present);
        let old_names: HashSet<_> = present
            .map(|(_, it)| fold_case(it.name_in_source()))
            .collect();
        if old_names.is_empty() {
            return;
        }
        let new_names: HashSet<String> = self
            .unknown()
            .map(|(_, it)| fold_case(&it.source_name).into())
            .collect();
        self.pass(|it, is_free| {
            let is_new = it.stable_id.is_none() && !old_names.contains(&fold_case(&it.source_name));
            let id = it
                .claimed_id
                .filter(|id| is_new && !contested.contains(id))?;
            by_id.get(id).filter(is_free).find(|&place| {
                let holder = &register[place];
                (holder.id, holder.state, &holder.stable_id) == (id, State::Present, &None)
                    && !new_names.contains(&*fold_case(holder.name_in_source()))
            })
        });
    }

    fn by_name(&mut self) {
        let by_name = self.free_holders_by(|name| Some(name));
        // A deleted record comes before a newcomer who has taken its name.
        self.pass(|it, _| {
            let is_unknown = it.is_deleted && !by_name.contains_key(&*fold_case(&it.source_name));
            let old = before_deletion(&it.source_name).filter(|_| is_unknown)?;
            let (place, holder) = fittest(it, by_name.get(&*fold_case(old))?)?;
            it.claimed_id
                .is_none_or(|id| id == holder.id)
                .then_some(place)
        });
        // One whose id is SUP's own is first looked for among the records that bring none.
        for is_first in [true, false] {
            self.pass(|it, is_free| {
                let (place, holder) = fittest(it, by_name.get(&*fold_case(&it.source_name))?)?;
                ((it.claimed_id.is_none() && holder.is_assigned) == is_first)
                    .then_some(place)
                    .filter(is_free)
            });
        }
    }

    /// Where there is nothing but the name to go by, and a restore has changed it back.
    fn by_restored_name(&mut self) {
        let by_name = self.free_holders_by(before_deletion);
        self.pass(|it, _| {
            let (place, holder) = fittest(it, by_name.get(&*fold_case(&it.source_name))?)?;
            (holder.state == State::Present && it.claimed_id.is_none()).then_some(place)
        });
    }

    /// By what `name_of` makes of their name in the source.
    fn free_holders_by(
        &self,
        name_of: fn(&str) -> Option<&str>,
    ) -> HashMap<Cow<'a, str>, Vec<(usize, &'a Holder)>> {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (place, holder) in self.free_holders() {
            if let Some(name) = name_of(holder.name_in_source()).filter(|it| !it.is_empty()) {
                by_name
                    .entry(fold_case(name))
                    .or_default()
                    .push((place, holder));
            }
        }
        by_name
    }
}

fn fittest<'h, T>(
    record: &Candidate<T>,
    namesakes: &[(usize, &'h Holder)],
) -> Option<(usize, &'h Holder)> {
    let fitting = namesakes
        .iter()
        .filter(|(_, it)| name_is_enough(record, it));
    fitting
        .min_by_key(|(_, it)| (it.state, -it.since, it.id))
        .copied()
}

fn name_is_enough<T>(record: &Candidate<T>, holder: &Holder) -> bool {
    match (holder.state, &holder.stable_id, &record.stable_id) {
        (_, Some(_), Some(_)) => false,
        (State::Present | State::Imported, _, _) => true,
        // A leaver's name can be taken, so only with nothing else to go by is this a return.
        (_, None, None) => record.claimed_id.is_none(),
        _ => false,
    }
}
