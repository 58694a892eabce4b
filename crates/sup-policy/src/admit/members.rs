//! Puts the verdicts in order, and resolves what groups call their members. A member that names
//! a refused user is dropped, and one that names no record at all is also reported.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use sup_io::parallel;
use sup_io::text::Text;
use sup_model::checked::fold_case;
use sup_model::directory::{Group, GroupIdentity, GroupIndex, User};
use sup_model::findings::{Finding, Kind, Problem, UnknownMembers};
use sup_model::index::Index;
use sup_model::origin::Origin;

use super::candidate::Handles;
use super::check::GroupDraft;

/// A verdict, with all that a group might call it.
pub struct Entry<T> {
    /// `None` if the directory has nothing for it.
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
    findings: &mut Vec<Finding>,
) -> (Listed<User>, Listed<Group>) {
    sort(&mut users, |user| (user.name.as_str(), false));
    sort(&mut groups, |group| {
        (group.identity.name(), is_refused(&group.identity))
    });
    let (user_handles, group_handles) = (LazyLock::new(|| by_handle(&users)), by_handle(&groups));
    // A stand-in keeps its memberships, for the grant that decides whether a node names it, unless
    // its record took a name that is somebody else's.
    let names = |of_stand_ins: bool| {
        let chosen = placed(&users).filter(|(it, _)| it.is_stand_in == of_stand_ins);
        let named = |(it, place): (&Entry<User>, Option<u32>)| {
            Some((Text::from(fold_case(&it.source_name)), place?))
        };
        Index::from_iter(chosen.filter_map(named))
    };
    let (names, stand_in_names) = (
        LazyLock::new(|| names(false)),
        LazyLock::new(|| names(true)),
    );

    let refused_names = LazyLock::new(|| {
        let refused = users.iter().filter(|it| it.record.is_none());
        HashSet::from_iter(refused.map(|it| Text::from(fold_case(&it.source_name))))
    });
    let rivals = rivals_for_handles(&groups, &group_handles);

    // `None` if no record has the name.
    let by_name = |name: &str| {
        let name = fold_case(name);
        let place = agreed(names.get(&*name)).or_else(|| agreed(stand_in_names.get(&*name)));
        place.or_else(|| refused_names.contains(&*name).then_some(None))
    };
    let link = |entry: &Entry<UnlinkedGroup>, group: &UnlinkedGroup| {
        let listed = &group.draft.members;
        let (mut members, mut subgroups) = (Vec::new(), Vec::new());
        let mut unknown = Vec::from_iter(listed.unknown.iter());
        let sought = listed.names.iter().filter(|it| !it.is_empty());
        let sought = sought.map(|name| (fold_case(name), name));
        // Most sources list only names, or only handles, and so need only one of the indexes.
        let found = (!listed.names.is_empty()).then(|| names.get_each(sought));
        for (name, places) in found.into_iter().flatten() {
            // As it is written first: "ann " may be a refused record's name, and then means nobody else.
            let trimmed = || Some(name.trim()).filter(|it| !it.is_empty() && *it != name);
            match agreed(places).or_else(|| by_name(name).or_else(|| by_name(trimmed()?))) {
                Some(user) => members.extend(user),
                None => unknown.push(name),
            }
        }
        let sought = listed.handles.iter().map(|it| (&*it.0, &*it.0));
        let found = (!listed.handles.is_empty()).then(|| user_handles.get_each(sought));
        for (handle, places) in found.into_iter().flatten() {
            // An entry that is both a user and a group means the person, not everyone in their group.
            if let Some(user) = agreed(places) {
                members.extend(user.flatten());
                continue;
            }
            match agreed(group_handles.get(handle)).map(Option::flatten) {
                Some(Some(subgroup)) => subgroups.push(subgroup),
                Some(None) => subgroups.extend(rivals.get(handle).into_iter().flatten()),
                None => unknown.push(handle),
            }
        }
        unknown.retain(|it| !it.trim().is_empty());
        let mut identity = group.identity.clone();
        if let GroupIdentity::Refused { carries, .. } = &mut identity {
            *carries &= !entry.handles.iter().any(|it| rivals.contains_key(&*it.0));
        }
        let problem = UnknownMembers::new(unknown).map(|unknown| match listed.is_wider {
            true => Problem::MembersElsewhere(unknown.into()),
            false => Problem::UnknownMembers(unknown.into()),
        });
        let finding = problem.map(|problem| Finding {
            origin: entry.origin.clone(),
            ..Finding::new(Kind::Group, identity.name(), problem)
        });
        let group = Group {
            may_grant: group.draft.may_grant && !is_refused(&identity),
            identity,
            members: ascending(members),
            subgroups: ascending(subgroups),
        };
        (group, finding.map(Box::new))
    };
    let unlinked = Vec::from_iter(
        groups
            .iter()
            .filter_map(|it| Some((it, it.record.as_ref()?))),
    );
    let linked = parallel::map(&unlinked, |&(entry, group)| link(entry, group));
    let linked = Vec::from_iter(linked.into_iter().map(|(group, finding)| {
        findings.extend(finding.map(|it| *it));
        group
    }));
    drop((user_handles, group_handles, rivals));
    drop((names, stand_in_names, refused_names));
    (listed(users), (linked, listed(groups).1))
}

fn is_refused(identity: &GroupIdentity) -> bool {
    matches!(identity, GroupIdentity::Refused { .. })
}

/// The refused groups that have a handle in common with another group. Whoever lists it may mean any.
fn rivals_for_handles<'a>(
    groups: &'a [Entry<UnlinkedGroup>],
    places: &Index<&'a str, Option<GroupIndex>>,
) -> HashMap<&'a str, Vec<GroupIndex>> {
    let mut rivals = HashMap::<_, Vec<_>>::default();
    let refused = placed(groups)
        .filter(|(entry, _)| (entry.record.as_ref()).is_some_and(|it| is_refused(&it.identity)));
    for (entry, place) in refused {
        let handles = entry.handles.iter().map(|it| &*it.0);
        for handle in handles.filter(|&it| agreed(places.get(it)) == Some(None)) {
            rivals.entry(handle).or_default().extend(place);
        }
    }
    rivals
}

/// `key` gives the name, and whether it follows its namesakes. Those without a record come last.
fn sort<T>(entries: &mut [Entry<T>], key: fn(&T) -> (&str, bool)) {
    let order = |a: &Entry<T>, b: &Entry<T>| match (&a.record, &b.record) {
        (Some(a), Some(b)) => key(a).cmp(&key(b)),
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

fn by_handle<T>(entries: &[Entry<T>]) -> Index<&str, Option<u32>> {
    placed(entries)
        .flat_map(|(entry, place)| entry.handles.iter().map(move |it| (&*it.0, place)))
        .collect()
}

/// `None` if no record has the key. One that two different records claim leads to neither.
fn agreed<T: PartialEq>(mut places: impl Iterator<Item = T>) -> Option<Option<T>> {
    let first = places.next()?;
    Some(places.all(|it| it == first).then_some(first))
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
