//! What a refused record says plainly, so that its refusal excuses no more than it can have caused.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use sup_model::checked::{Moment, fold_case};
use sup_model::directory::{LONGEST_NAME, PlainFacts};
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::records::{RawGroup, RawId, RawUser};

use super::candidate::Candidate;
use super::check::{GroupDraft, UserDraft};
use crate::accounts::Accounts;
use crate::ledger::Register;

pub fn has_ended(user: &RawUser, now: i64) -> bool {
    user.inactive || user.expiry.is_some_and(|it| it <= Moment::of_second(now))
}

/// Of the records as they came, since a sound namesake or a setting hides such a flaw later.
pub fn unreadable(groups: &[RawGroup], findings: &[Finding], rules: &Accounts) -> BTreeSet<String> {
    let broken_gids = groups
        .iter()
        .filter(|it| matches!(it.gid, RawId::Unreadable(_)));
    let broken_lines = (findings.iter())
        .filter(|it| it.kind == Kind::Group && matches!(it.problem, Problem::Malformed(_)));
    let names = (broken_gids.map(|it| &*it.name)).chain(broken_lines.map(|it| &*it.name));
    (names.filter(|name| name.len() <= LONGEST_NAME))
        .map(|name| fold_case(&rules.group_name(name)).into())
        .collect()
}

/// The candidates must be settled. `register` is `None` without a ledger.
pub fn of(
    users: &[Candidate<UserDraft>],
    groups: &[Candidate<GroupDraft>],
    drafts: &[Option<GroupDraft>],
    register: Option<&Register>,
    unreadable_groups: BTreeSet<String>,
) -> PlainFacts {
    let ends =
        refused(users).flat_map(|user| names(user, register).map(|name| (name, user.has_ended)));
    let listed = LazyCell::new(|| {
        let drafts = drafts.iter().flatten();
        HashSet::from_iter(drafts.flat_map(|it| &it.members.handles))
    });
    // Only a handle can nest a group.
    let is_unnested = |it: &Candidate<_>| !it.handles.iter().any(|it| listed.contains(it));
    PlainFacts {
        ended_users: unanimous(ends),
        ungrouped_users: ungrouped(users, drafts, register),
        unnested_groups: unanimous(refused(groups).map(|it| (it.name(), is_unnested(it)))),
        unreadable_groups,
    }
}

/// The flaw may be in the name, so the ledger's name for them counts too.
fn names<'a>(
    user: &'a Candidate<UserDraft>,
    register: Option<&'a Register>,
) -> impl Iterator<Item = &'a str> {
    let known = user
        .holder
        .zip(register)
        .map(|(place, register)| &*register[place].name);
    [Some(user.name()), known.filter(|it| *it != user.name())]
        .into_iter()
        .flatten()
}

/// Other refused users keep their memberships, through the ledger's stand-in for them.
fn ungrouped(
    users: &[Candidate<UserDraft>],
    drafts: &[Option<GroupDraft>],
    register: Option<&Register>,
) -> BTreeSet<String> {
    let is_hidden = |it: &&Candidate<_>| register.is_none() || names(it, register).nth(1).is_some();
    let hidden = Vec::from_iter(refused(users).filter(is_hidden));
    let lists = drafts.iter().flatten().map(|it| &it.members);
    let lists = lists.take_while(|_| !hidden.is_empty());
    let listed_names =
        HashSet::from_iter(lists.clone().flat_map(|it| it.names.iter().map(fold_case)));
    let listed_handles = HashSet::from_iter(lists.flat_map(|it| &it.handles));
    unanimous(hidden.iter().flat_map(|user| {
        let is_listed = names(user, register).any(|it| listed_names.contains(&fold_case(it)))
            || listed_names.contains(&fold_case(&user.source_name))
            || user.handles.iter().any(|it| listed_handles.contains(it));
        names(user, register).map(move |name| (name, !is_listed))
    }))
}

fn refused<T>(candidates: &[Candidate<T>]) -> impl Iterator<Item = &Candidate<T>> {
    candidates.iter().filter(|it| it.record.is_err())
}

/// The names of which it is true in each of their records.
fn unanimous<'a>(facts: impl Iterator<Item = (&'a str, bool)>) -> BTreeSet<String> {
    let mut names = BTreeMap::new();
    for (name, is_true) in facts.filter(|(name, _)| name.len() <= LONGEST_NAME) {
        *names.entry(fold_case(name)).or_insert(true) &= is_true;
    }
    let names = names.into_iter().filter(|(_, is_true)| *is_true);
    names.map(|(name, _)| name.into()).collect()
}
