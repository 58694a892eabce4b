//! Gives records the names that the settings make of the source's. The ledger goes on knowing them by
//! the source's, so a change of these settings is a rename and nothing more.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use sup_model::checked::fold_case;
use sup_model::findings::Problem;

use super::candidate::Candidate;
use crate::accounts::Accounts;
use crate::ledger::{Register, State};

pub fn give<'r, T>(
    candidates: &'r mut [Candidate<T>],
    published: impl Fn(&'r str) -> Cow<'r, str>,
) {
    for Candidate {
        source_name,
        given_name,
        ..
    } in candidates
    {
        let source_name: &str = source_name;
        let name = published(source_name);
        *given_name = (name != source_name).then(|| name.into());
    }
}

/// Grants go by the published name. So whoever has kept it against the record that `[access]` means
/// must not have it either.
pub fn protect_grants<T>(candidates: &mut [Candidate<T>], rules: &Accounts) {
    let is_meant = |it: &Candidate<T>| rules.is_respelled_grantee(&it.source_name);
    let meant = candidates.iter().filter(|it| is_meant(it));
    let meant = meant.map(|it| (fold_case(it.name()).into_owned(), it.origin.clone()));
    let meant: HashMap<_, _> = meant.collect();
    let others = candidates.iter_mut().take_while(|_| !meant.is_empty());
    for other in others.filter(|it| !is_meant(it)) {
        if let Some(origin) = meant.get(&*fold_case(other.name())) {
            other.refuse(Problem::DuplicateName(origin.clone()));
        }
    }
}

/// An import of passwd or group lines has only the published names. As with the source's, the name
/// is enough for somebody who is imported, and anybody else must have the same id too.
pub fn recognise<T>(candidates: &mut [Candidate<T>], register: &Register) {
    let is_sought = |it: &Candidate<T>| it.holder.is_none() && it.given_name.is_some();
    if !candidates.iter().any(is_sought) {
        return;
    }
    let mut bound: HashSet<usize> = candidates.iter().filter_map(|it| it.holder).collect();
    let mut holders = HashMap::<_, Vec<usize>>::default();
    for (place, holder) in register.iter().enumerate() {
        if holder.source_name.is_none() && !bound.contains(&place) {
            (holders.entry(fold_case(&holder.name)).or_default()).push(place);
        }
    }
    for by_id in [true, false] {
        for candidate in candidates.iter_mut().filter(|it| is_sought(it)) {
            let fits = |place: &usize| match (&register[*place], by_id) {
                (holder, true) => candidate.claimed_id == Some(holder.id),
                (holder, false) => holder.state == State::Imported && holder.stable_id.is_none(),
            };
            let namesakes = holders.get(&*fold_case(candidate.name())).into_iter();
            let mut fitting = namesakes.flatten().copied().filter(fits);
            let found = fitting.find(|&place| bound.insert(place));
            candidate.holder = found;
        }
    }
}
