//! Settles whose each holder is before any source is admitted, as sources come, go and are renamed.

use std::collections::BTreeSet;

use foldhash::HashSet;
use sup_model::checked::fold_case;
use sup_model::findings::IdField;
use sup_model::records::{RawId, RawRecords};

use super::part::Part;
use crate::ledger::{Book, Holder, Holdings, Name, State};

/// For the holders of a `[source]`.
const UNNAMED: &str = "";

/// Gives the names of all sources in order, with those that are removed but still hold something.
/// An error is the place of a source that has no records, and may have people.
pub fn settle(parts: &[Part<'_>], book: &mut Book) -> Result<Vec<String>, usize> {
    let unread = parts.iter().position(|it| it.records.is_none());
    if book.notes.sources.is_empty() {
        if let Some(place) = unread.filter(|_| book.notes.awaits_import) {
            return Err(place);
        }
        note_unnamed(book);
    }
    let is_removed = |name: &String| parts.iter().all(|it| it.rules.name != *name);
    for name in Vec::from_iter(
        book.notes
            .sources
            .keys()
            .filter(|it| is_removed(it))
            .cloned(),
    ) {
        if let Some(heir) = heir_of(&name, parts, book) {
            rename(&name, heir, book);
        }
    }
    book.notes.sources.remove(UNNAMED);
    for (place, part) in parts.iter().enumerate().filter(|it| it.1.records.is_none()) {
        let (sources, own) = (
            &book.notes.sources,
            book.notes.sources.get(&part.rules.name),
        );
        let may_be_its = |uid: &u32| match sources.iter().find(|it| it.1.uids.contains(uid)) {
            Some((owner, _)) => *owner == part.rules.name || own.is_none() && is_removed(owner),
            None => true,
        };
        if (book.users.iter()).any(|it| it.state.holds_name() && may_be_its(&it.id)) {
            return Err(place);
        }
    }
    let mut order = Vec::from_iter(parts.iter().map(|it| it.rules.name.clone()));
    for (name, own) in book.notes.sources.iter().filter(|it| is_removed(it.0)) {
        let before = order.iter().rposition(|it| own.behind.contains(it));
        order.insert(before.map_or(0, |it| it + 1), name.clone());
    }
    for part in parts {
        let later = order
            .iter()
            .skip_while(|it| **it != part.rules.name)
            .skip(1);
        take_over(part, &Vec::from_iter(later), book);
    }
    Ok(order)
}

/// Only a sync gives a user a profile, so holders without are an import of any sources' ids.
fn note_unnamed(book: &mut Book) {
    if book.users.iter().any(|it| it.profile.is_some()) {
        let mut all = Holdings::default();
        for (field, holder) in book.holders().filter(|it| it.1.state != State::Imported) {
            all.ids_mut(field).extend(holder.ids());
        }
        book.notes.sources.insert(UNNAMED.into(), all);
    }
}

/// The new source that has most of this one's users. They pass as a whole, since a source that could
/// take them one by one could take a leaver.
fn heir_of<'a>(name: &str, parts: &[Part<'a>], book: &Book) -> Option<&'a str> {
    let own = book.notes.sources.get(name)?;
    let is_present = |it: &&Holder| it.state == State::Present && own.uids.contains(&it.id);
    let users = Vec::from_iter(book.users.iter().filter(is_present));
    let read = parts
        .iter()
        .map_while(|it| Some((&*it.rules.name, it.records?)));
    let new = read.filter(|it| !book.notes.sources.contains_key(it.0));
    let counts = Vec::from_iter(new.map(|(name, records)| (name, count_among(&users, records))));
    let most = counts.iter().find(|it| it.1 * 2 > users.len());
    // `[source]` has become one of them in any case.
    let must_have_one = name == UNNAMED && counts.len() == parts.len();
    let likeliest = counts.iter().rev().max_by_key(|it| it.1);
    most.or(likeliest.filter(|_| must_have_one)).map(|it| it.0)
}

fn count_among(holders: &[&Holder], records: &RawRecords) -> usize {
    let users = records.users.iter();
    let stable_ids = HashSet::from_iter(
        users
            .clone()
            .filter_map(|it| Some(&*it.stable_id.as_ref()?.0)),
    );
    let names = HashSet::from_iter(users.map(|it| (fold_case(&it.name), it.uid.number())));
    let found = holders.iter().filter(|holder| {
        let has = |uid| names.contains(&(fold_case(holder.name_in_source()), uid));
        (holder.stable_id.as_deref()).is_some_and(|it| stable_ids.contains(it))
            || has(Some(holder.id))
            || holder.is_assigned && has(None)
    });
    found.count()
}

fn rename(old: &str, new: &str, book: &mut Book) {
    let sources = &mut book.notes.sources;
    if let Some(own) = sources.remove(old) {
        sources.insert(new.into(), own);
    }
    for other in sources.values_mut() {
        if other.behind.remove(old) {
            other.behind.insert(new.into());
        }
    }
}

/// The same name with the same id is the same person or group, who has moved to an earlier source.
fn take_over(part: &Part<'_>, later: &[&String], book: &mut Book) {
    let (Some(records), rules) = (part.records, &part.rules.accounts) else {
        return;
    };
    let sources = &book.notes.sources;
    let later = Vec::from_iter(later.iter().filter_map(|it| sources.get(*it)));
    let is_later = |field, id| later.iter().any(|it| it.ids(field).contains(&id));
    let key = |field, id: &RawId, name: &dyn Fn() -> Name| {
        let id = id.number().filter(|&id| is_later(field, id))?;
        Some((id, name()))
    };
    let users = records
        .users
        .iter()
        .filter(|it| !rules.ignores_user(&it.name));
    let users = users.filter_map(|it| {
        let name = || Name::of_holder(IdField::Uid, &rules.spelling.published(&it.name));
        key(IdField::Uid, &it.uid, &name)
    });
    let groups = records
        .groups
        .iter()
        .filter(|it| !rules.ignores_source_group(&it.name));
    let groups = groups.filter_map(|it| {
        let name = || Name::of_holder(IdField::Gid, &rules.group_name(&it.name));
        key(IdField::Gid, &it.gid, &name)
    });
    let sought = HashSet::from_iter(users.chain(groups));
    let holders = book.holders().take_while(|_| !sought.is_empty());
    let found =
        holders.filter(|(field, it)| sought.contains(&(it.id, Name::of_holder(*field, &it.name))));
    let ids =
        BTreeSet::from_iter(found.flat_map(|(field, it)| it.ids().map(move |id| (field, id))));
    for (field, id) in ids {
        let sources = &mut book.notes.sources;
        (sources.values_mut()).for_each(|it| _ = it.ids_mut(field).remove(&id));
        let own = sources.entry(part.rules.name.clone()).or_default();
        own.ids_mut(field).insert(id);
    }
}
