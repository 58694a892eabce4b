//! Joins groups to their members, once both lists are whole.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sup_model::checked::fold_case;
use sup_model::records::{Handle, Member, RawGroup, RawId, RawRecords};

use super::attributes::{Group, Reference, ResourceType, User};

pub fn records(users: Vec<User>, groups: Vec<Group>) -> RawRecords {
    let known = Known::new(&users, &groups);
    RawRecords {
        groups: groups.into_iter().map(|it| known.join(&it)).collect(),
        users: users.into_iter().map(|it| it.record).collect(),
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
    let mut unvisited: HashMap<_, _> = (groups.iter().zip(0..))
        .filter_map(|(group, place)| Some((group.record.handle.clone()?, place)))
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
        (user.record.handle.as_ref()).is_some_and(|it| handles.contains(it))
            || names.contains(&*fold_case(&user.record.name))
            || matches!(user.record.gid, RawId::Number(gid) if gids.contains(&gid))
    };
    users.iter().map(is_within).collect()
}

fn unknown(member: &Reference) -> Option<Member> {
    let known_as = member.name.as_deref().or(member.id.as_deref())?;
    Some(Member::Unknown(known_as.into()))
}

/// Whom a member may be. It depends on the ids, on each `userName`, and on how members are given.
pub struct Known {
    handles: foldhash::HashSet<Arc<str>>,
    /// If so, an unknown id is someone who was filtered out, and their name may be another's too.
    members_carry_user_ids: bool,
    /// By `userName` in lower case, if any member is given so. `None` for one that two users have.
    user_names: Option<HashMap<String, Option<Member>>>,
}

fn members(groups: &[Group]) -> impl Iterator<Item = &Reference> {
    groups.iter().flat_map(|group| &group.members)
}

fn has_user_names(groups: &[Group]) -> bool {
    members(groups).any(|member| member.user_name.is_some())
}

fn by_user_name(users: &[User]) -> HashMap<String, Option<Member>> {
    let mut user_names = HashMap::new();
    for user in users {
        let member = match &user.record.handle {
            Some(handle) => Member::Handle(handle.clone()),
            None => Member::Name(user.record.name.clone()),
        };
        (user_names.entry(user.user_name.to_lowercase()))
            .and_modify(|first| *first = None)
            .or_insert(Some(member));
    }
    user_names
}

impl Known {
    pub fn new(users: &[User], groups: &[Group]) -> Self {
        let mut handles = foldhash::HashSet::default();
        handles.reserve(users.len() + groups.len());
        let of_users = users.iter().map(|it| &it.record.handle);
        let all = of_users.chain(groups.iter().map(|it| &it.record.handle));
        handles.extend(all.flatten().map(|it| Arc::clone(&it.0)));
        let mut known = Self {
            handles,
            members_carry_user_ids: false,
            user_names: has_user_names(groups).then(|| by_user_name(users)),
        };
        known.members_carry_user_ids = known.has_user_ids(groups);
        known
    }

    /// Whether it holds for the same users and groups with other members.
    pub fn still_suits(&self, groups: &[Group]) -> bool {
        self.members_carry_user_ids == self.has_user_ids(groups)
            && self.user_names.is_some() == has_user_names(groups)
    }

    pub fn join(&self, group: &Group) -> RawGroup {
        // Or an inactive group would pass on the grant of one that it is in.
        let members = group.members.iter().filter(|_| group.record.may_grant);
        RawGroup {
            members: (members.filter_map(|it| self.resolve(it).or_else(|| unknown(it)))).collect(),
            ..group.record.clone()
        }
    }

    fn has_user_ids(&self, groups: &[Group]) -> bool {
        let mut ids = members(groups).filter_map(|member| member.id.as_deref());
        ids.any(|id| self.find(ResourceType::User, id).is_some())
    }

    fn find(&self, resource_type: ResourceType, id: &str) -> Option<Handle> {
        let found = self.handles.get(resource_type.path(id).as_str());
        found.cloned().map(Handle)
    }

    fn resolve(&self, member: &Reference) -> Option<Member> {
        let may_be = |wanted| member.resource_type.is_none_or(|stated| stated == wanted);
        if let Some(id) = &member.id {
            let types = [ResourceType::User, ResourceType::Group].into_iter();
            if let Some(found) = types
                .filter(|&it| may_be(it))
                .find_map(|it| self.find(it, id))
            {
                return Some(Member::Handle(found));
            }
            if self.members_carry_user_ids && member.name.as_ref() != Some(id) {
                return None;
            }
        }
        let user_name = (member.user_name.as_ref()).filter(|_| may_be(ResourceType::User));
        if let Some(found) =
            user_name.and_then(|it| self.user_names.as_ref()?.get(&it.to_lowercase()))
        {
            return found.clone();
        }
        let name = member
            .name
            .as_deref()
            .filter(|_| may_be(ResourceType::User))?;
        Some(Member::Name(name.into()))
    }
}
