//! Joins groups to their members, once both lists are whole.

use std::collections::{HashMap, HashSet};

use sup_model::checked::fold_case;
use sup_model::records::{Handle, Member, RawGroup, RawId, RawRecords, RawUser};

use super::attributes::{Group, Reference, ResourceType, User};

pub fn records(users: Vec<User>, groups: Vec<Group>) -> RawRecords {
    let known = Known::new(&users, &groups);
    let groups = groups.into_iter().map(|group| RawGroup {
        handle: group.id.map(|id| handle(ResourceType::Group, &id)),
        members: (group
            .members
            .iter()
            // Or an inactive group would pass on the grant of one that it is in.
            .filter(|_| group.record.may_grant)
            .filter_map(|member| known.resolve(member).or_else(|| unknown(member))))
        .collect(),
        ..group.record
    });
    let users = users.into_iter().map(|user| RawUser {
        handle: user.id.map(|id| handle(ResourceType::User, &id)),
        ..user.record
    });
    RawRecords {
        users: users.collect(),
        groups: groups.collect(),
        ..RawRecords::default()
    }
}

/// A group that came without members gets those who name it in their own `groups`.
pub fn add_claimed_members(users: &[User], groups: &mut [Group]) {
    let empty = groups.iter_mut().filter(|group| group.members.is_empty());
    let mut empty: HashMap<_, _> = empty
        .filter_map(|group| Some((group.id.as_ref()?, &mut group.members)))
        .collect();
    for user in users {
        for id in &user.group_ids {
            if let Some(members) = empty.get_mut(id) {
                members.push(Reference::to_user(user.id.clone()));
            }
        }
    }
}

/// For each user, whether one of the groups in these places has them, at any depth or as their primary one.
pub fn are_within(users: &[User], groups: &[Group], mut places: Vec<usize>) -> Vec<bool> {
    let known = Known::new(users, groups);
    let group_handle = |group: &Group| Some(handle(ResourceType::Group, group.id.as_ref()?));
    let mut unvisited: HashMap<_, _> = (groups.iter().zip(0..))
        .filter_map(|(group, place)| Some((group_handle(group)?, place)))
        .collect();
    let (mut handles, mut names, mut gids) = (HashSet::new(), HashSet::new(), HashSet::new());
    while let Some(group) = places.pop().map(|place| &groups[place]) {
        if !group.record.may_grant {
            continue;
        }
        if let RawId::Number(gid) = group.record.gid {
            gids.insert(gid);
        }
        for reference in &group.members {
            match known.resolve(reference) {
                Some(Member::Handle(handle)) => {
                    places.extend(unvisited.remove(&handle));
                    handles.insert(handle);
                }
                Some(Member::Name(name)) => _ = names.insert(fold_case(&name).into_owned()),
                _ => {}
            }
        }
    }
    let is_within = |user: &User| {
        (user.id.as_ref()).is_some_and(|id| handles.contains(&handle(ResourceType::User, id)))
            || names.contains(&*fold_case(&user.record.name))
            || matches!(user.record.gid, RawId::Number(gid) if gids.contains(&gid))
    };
    users.iter().map(is_within).collect()
}

fn unknown(member: &Reference) -> Option<Member> {
    let known_as = member.name.as_deref().or(member.id.as_deref())?;
    Some(Member::Unknown(known_as.into()))
}

/// Some servers number users and groups each from 1.
fn handle(resource_type: ResourceType, id: &str) -> Handle {
    Handle(match resource_type {
        ResourceType::User => format!("Users/{id}").into(),
        ResourceType::Group => format!("Groups/{id}").into(),
    })
}

struct Known {
    handles: HashSet<Handle>,
    /// If so, an unknown id is someone who was filtered out, and their name may be another's too.
    members_carry_user_ids: bool,
    /// By `userName` in lower case, if any member is given so. `None` for one that two users have.
    user_names: HashMap<String, Option<Member>>,
}

impl Known {
    fn new(users: &[User], groups: &[Group]) -> Self {
        let user_ids: HashSet<&str> = users.iter().filter_map(|user| user.id.as_deref()).collect();
        let group_ids = groups.iter().filter_map(|group| group.id.as_deref());
        let mut members = groups.iter().flat_map(|group| &group.members);
        let mut user_names = HashMap::new();
        if members.clone().any(|member| member.user_name.is_some()) {
            for user in users {
                let member = match &user.id {
                    Some(id) => Member::Handle(handle(ResourceType::User, id)),
                    None => Member::Name(user.record.name.clone()),
                };
                (user_names.entry(user.user_name.to_lowercase()))
                    .and_modify(|first| *first = None)
                    .or_insert(Some(member));
            }
        }
        Self {
            user_names,
            handles: (user_ids.iter().map(|id| handle(ResourceType::User, id)))
                .chain(group_ids.map(|id| handle(ResourceType::Group, id)))
                .collect(),
            members_carry_user_ids: members
                .any(|member| member.id.as_deref().is_some_and(|id| user_ids.contains(id))),
        }
    }

    fn resolve(&self, member: &Reference) -> Option<Member> {
        let may_be = |wanted| member.resource_type.is_none_or(|stated| stated == wanted);
        if let Some(id) = &member.id {
            let types = [ResourceType::User, ResourceType::Group].into_iter();
            let mut handles = types.filter(|&it| may_be(it)).map(|it| handle(it, id));
            if let Some(found) = handles.find(|handle| self.handles.contains(handle)) {
                return Some(Member::Handle(found));
            }
            if self.members_carry_user_ids && member.name.as_ref() != Some(id) {
                return None;
            }
        }
        let user_name = (member.user_name.as_ref()).filter(|_| may_be(ResourceType::User));
        if let Some(found) = user_name.and_then(|it| self.user_names.get(&it.to_lowercase())) {
            return found.clone();
        }
        let name = member
            .name
            .as_deref()
            .filter(|_| may_be(ResourceType::User))?;
        Some(Member::Name(name.into()))
    }
}
