//! The groups in a form that release 0.1.0 reads, and by which it lets in nobody else. That release
//! knows only plain names, no refused group, and no limit to nesting.
//!
//! - `R&D` with gid 5001 is written without a gid. Its one subgroup, `gid-5001` at the end of the
//!   list, has the gid and the members, and grants nothing. If that name is taken, it is `gid-5001-2`.
//! - A refused group has no gid and grants nothing. It is empty if it passes nobody on.
//! - A group with others below the depth lists the members down to the depth, and keeps only the
//!   subgroups that have none of their own.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::mem;

use foldhash::{HashMap, HashSet};

use crate::checked::{Gid, GroupName, fold_case};
use crate::directory::{Directory, Group, GroupIdentity, GroupIndex};
use crate::nesting::{Reach, TooManyMemberships, Walk};

/// Each keeps its place, and is borrowed if it is as it was. Further ones may follow.
pub(super) fn of(directory: &Directory) -> Result<Vec<Cow<'_, Group>>, TooManyMemberships> {
    let mut groups = Vec::from_iter(directory.groups.iter().map(Cow::Borrowed));
    cut_nesting(directory, |place, group, _| {
        groups[place as usize] = Cow::Owned(group);
    })?;
    let taken = LazyCell::new(|| {
        let names = directory.groups.iter().map(|it| it.identity.name());
        let owners = directory.users.iter().filter(|it| it.has_personal_group);
        let names = names.chain(owners.map(|it| it.name.as_str()));
        HashSet::from_iter(names.map(fold_case))
    });
    let mut numbers = HashMap::<Gid, u32>::default();
    let mut substitute = |gid| loop {
        let number = numbers.entry(gid).or_default();
        *number += 1;
        let name = GroupName::of_gid(gid, *number);
        if !taken.contains(name.as_str()) {
            break GroupIdentity::Posix { name, gid };
        }
    };
    for (place, whole) in directory.groups.iter().enumerate() {
        let label = || GroupIdentity::Label(whole.identity.name().into());
        if whole.is_refused() {
            let group = groups[place].to_mut();
            (group.identity, group.may_grant) = (label(), false);
            if !whole.carries() {
                (group.members, group.subgroups) = Default::default();
            }
        } else if let Some(gid) = gid_if_unreadable(whole) {
            // `[access]` and its parents find a label of its name. The members are in a group within
            // that, so a node that refuses the gid grants nothing by the name.
            let next = GroupIndex::try_from(groups.len()).map_err(|_| TooManyMemberships)?;
            let group = groups[place].to_mut();
            group.identity = label();
            let members = mem::take(&mut group.members);
            let subgroups = mem::replace(&mut group.subgroups, vec![next]);
            groups.push(Cow::Owned(Group {
                identity: substitute(gid),
                may_grant: false,
                members,
                subgroups,
            }));
        }
    }
    Ok(groups)
}

/// The groups that release 0.1.0 has under another name.
pub fn renamed(directory: &Directory) -> Vec<&str> {
    let groups = directory.groups.iter();
    let unreadable = groups.filter(|it| gid_if_unreadable(it).is_some());
    unreadable.map(|it| it.identity.name()).collect()
}

/// The groups whose primary members get no grant from a group above them in release 0.1.0.
pub fn unlinked(directory: &Directory) -> Vec<&str> {
    let primary = LazyCell::new(|| HashSet::from_iter(directory.users.iter().map(|it| it.gid)));
    let mut names = BTreeSet::new();
    // Too many memberships fail the snapshot itself.
    let _ = cut_nesting(directory, |_, _, walk| {
        let merged = walk.found().skip(1).filter(|(_, it)| !is_leaf(it));
        let identities = merged.map(|(place, _)| &directory.groups[place as usize].identity);
        let lost = identities.filter(|it| it.gid().is_some_and(|gid| primary.contains(&gid)));
        names.extend(lost.map(GroupIdentity::name));
    });
    names.into_iter().collect()
}

/// Gives each group that has others below the depth as one that lists the members down to it. Only
/// links that lead no further can stay.
fn cut_nesting(
    directory: &Directory,
    mut each: impl FnMut(GroupIndex, Group, &Walk<'_>),
) -> Result<(), TooManyMemberships> {
    if directory.nesting_depth.is_none() {
        return Ok(());
    }
    // Each node decides on a privileged group, so nothing may be merged through one.
    let counts = |place: usize| {
        let group = &directory.groups[place];
        is_leaf(group) || !group.is_privileged()
    };
    let mut walk = Walk::new(directory, Reach::Grant(&counts));
    for (group, place) in directory.groups.iter().zip(0..) {
        walk.start([place]);
        let stops = |group: &Group| group.subgroups.iter().any(|&it| !counts(it as usize));
        let is_cut = walk.is_cut() || walk.found().any(|(_, it)| stops(it));
        let members = walk.members(|it| is_cut && !is_leaf(it))?;
        if is_cut {
            let leaves = walk.found().filter(|(_, it)| is_leaf(it));
            let mut subgroups = Vec::from_iter(leaves.map(|(place, _)| place));
            subgroups.sort_unstable();
            let cut = Group {
                identity: group.identity.clone(),
                may_grant: group.may_grant,
                members,
                subgroups,
            };
            each(place, cut, &walk);
        }
    }
    Ok(())
}

fn is_leaf(group: &Group) -> bool {
    group.subgroups.is_empty()
}

fn gid_if_unreadable(group: &Group) -> Option<Gid> {
    (group.identity.gid()).filter(|_| GroupName::plain(group.identity.name(), true).is_err())
}
