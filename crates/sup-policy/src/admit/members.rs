//! Puts the verdicts in order, and resolves what groups call their members. Whatever names no
//! admitted record is dropped.

use std::hash::Hash;
use std::sync::LazyLock;

use foldhash::HashMap;
use sup_io::parallel;
use sup_io::text::Text;
use sup_model::checked::fold_case;
use sup_model::directory::{Group, GroupIdentity, User};
use sup_model::origin::Origin;

use super::candidate::Handles;
use super::check::GroupDraft;

/// A verdict, with all that a group might call it.
pub struct Entry<T> {
    /// `None` if nothing is published for it.
    pub record: Option<T>,
    pub origin: Option<Origin>,
    pub handles: Handles,
    pub source_name: Text,
    /// The record is from the ledger, in place of one that is refused or gone.
    pub is_stand_in: bool,
}

pub struct UnlinkedGroup {
    pub identity: GroupIdentity,
    pub draft: GroupDraft,
}

/// Records in name order, each with where it came from.
pub type Listed<T> = (Vec<T>, Vec<Option<Origin>>);

pub fn link(
    mut users: Vec<Entry<User>>,
    mut groups: Vec<Entry<UnlinkedGroup>>,
) -> (Listed<User>, Listed<Group>) {
    sort(&mut users, |user| user.name.as_str());
    sort(&mut groups, |group| group.identity.name());
    let (user_handles, group_handles) = (LazyLock::new(|| by_handle(&users)), by_handle(&groups));
    // A stand-in keeps its memberships, for the grant that decides whether a node names it, unless
    // its record took a name that is somebody else's.
    let names = |of_stand_ins: bool| {
        let chosen =
            placed(&users).filter(|(it, place)| place.is_some() && it.is_stand_in == of_stand_ins);
        unambiguous(chosen.map(|(it, place)| (Text::from(fold_case(&it.source_name)), place)))
    };
    let (names, stand_in_names) = (
        LazyLock::new(|| names(false)),
        LazyLock::new(|| names(true)),
    );

    let by_name = |name: &str| {
        let name = fold_case(name);
        let place = names.get(&*name).or_else(|| stand_in_names.get(&*name));
        place.copied().flatten().filter(|_| !name.is_empty())
    };
    let link = |group: &UnlinkedGroup| {
        let listed = &group.draft.members;
        let (mut members, mut subgroups) = (
            Vec::from_iter(listed.names.iter().filter_map(by_name)),
            Vec::new(),
        );
        for handle in &listed.handles {
            // An entry that is both a user and a group means the person, not everyone in their group.
            match user_handles.get(&*handle.0) {
                Some(user) => members.extend(user),
                None => subgroups.extend(group_handles.get(&*handle.0).copied().flatten()),
            }
        }
        Group {
            identity: group.identity.clone(),
            may_grant: group.draft.may_grant,
            members: ascending(members),
            subgroups: ascending(subgroups),
        }
    };
    let unlinked = Vec::from_iter(groups.iter().filter_map(|it| it.record.as_ref()));
    let linked = parallel::map(&unlinked, |it| link(it));
    drop((user_handles, group_handles, names, stand_in_names));
    (listed(users), (linked, listed(groups).1))
}

/// Those without a record come last.
fn sort<T>(entries: &mut [Entry<T>], name: fn(&T) -> &str) {
    let order = |a: &Entry<T>, b: &Entry<T>| match (&a.record, &b.record) {
        (Some(a), Some(b)) => name(a).cmp(name(b)),
        (a, b) => a.is_none().cmp(&b.is_none()),
    };
    // It takes no room, and little time if they are in order, as most are.
    entries.sort_unstable_by(order);
}

fn placed<T>(entries: &[Entry<T>]) -> impl Iterator<Item = (&Entry<T>, Option<u32>)> {
    entries
        .iter()
        .zip(0..)
        .map(|(entry, place)| (entry, entry.record.as_ref().map(|_| place)))
}

fn by_handle<T>(entries: &[Entry<T>]) -> HashMap<&str, Option<u32>> {
    unambiguous(
        placed(entries)
            .flat_map(|(entry, place)| entry.handles.iter().map(move |it| (&*it.0, place))),
    )
}

/// A key that two different records claim leads to neither.
fn unambiguous<K: Hash + Eq>(
    pairs: impl Iterator<Item = (K, Option<u32>)>,
) -> HashMap<K, Option<u32>> {
    let mut places =
        HashMap::with_capacity_and_hasher(pairs.size_hint().1.unwrap_or(0), Default::default());
    for (key, place) in pairs {
        let known = places.entry(key).or_insert(place);
        if *known != place {
            *known = None;
        }
    }
    places
}

fn listed<T>(mut entries: Vec<Entry<T>>) -> Listed<T> {
    let admitted = entries.iter_mut().filter(|it| it.record.is_some());
    let origins = admitted.map(|it| it.origin.take()).collect();
    let mut records = Vec::from_iter(entries.into_iter().filter_map(|it| it.record));
    records.shrink_to_fit();
    (records, origins)
}

fn ascending(mut places: Vec<u32>) -> Vec<u32> {
    places.sort_unstable();
    places.dedup();
    places.shrink_to_fit();
    places
}
