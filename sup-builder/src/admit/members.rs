//! Resolves what groups call their members. Whatever names no admitted record is dropped.

use std::collections::HashMap;

use super::candidate::Admitted;
use super::check::UnlinkedGroup;
use crate::checked::fold_case;
use crate::directory::{Directory, Group, GroupIndex, User, UserIndex};
use crate::source::{Handle, Member};

/// What a handle leads to. An LDAP entry can be a user and that user's own group at once.
#[derive(Clone, Copy, Default)]
struct Target {
    user: Option<UserIndex>,
    group: Option<GroupIndex>,
}

pub fn link(users: Admitted<User>, groups: Admitted<UnlinkedGroup>) -> Directory {
    let (user_handles, group_handles) = (unambiguous(users.handles), unambiguous(groups.handles));
    let by_name: HashMap<_, UserIndex> = (users
        .records
        .iter()
        .map(|user| fold_case(user.name.as_str()))
        .zip(0..))
    .collect();
    let resolve = |member: &Member| match member {
        Member::Name(name) => Target {
            user: by_name.get(&*fold_case(name)).copied(),
            group: None,
        },
        // A member that is both means the person, not everyone in their group.
        Member::Handle(handle) => match user_handles.get(handle) {
            Some(&user) => Target { user, group: None },
            None => Target {
                user: None,
                group: group_handles.get(handle).copied().flatten(),
            },
        },
    };
    let groups = groups.records.into_iter().map(|group| {
        let targets: Vec<Target> = group.members.iter().map(resolve).collect();
        Group {
            identity: group.identity,
            may_grant: group.may_grant,
            members: ascending(targets.iter().filter_map(|target| target.user)),
            subgroups: ascending(targets.iter().filter_map(|target| target.group)),
        }
    });
    Directory {
        groups: groups.collect(),
        users: users.records,
        netgroups: Vec::new(),
    }
}

/// A handle that two different records claim leads to neither.
fn unambiguous(handles: Vec<(Handle, Option<u32>)>) -> HashMap<Handle, Option<u32>> {
    let mut places = HashMap::with_capacity(handles.len());
    for (handle, place) in handles {
        let known = places.entry(handle).or_insert(place);
        if *known != place {
            *known = None;
        }
    }
    places
}

fn ascending(places: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut places: Vec<u32> = places.collect();
    places.sort_unstable();
    places.dedup();
    places
}
