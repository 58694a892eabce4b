//! What a later directory takes from people on the nodes. A node may have its own `[access]`, so any
//! group may be a grant.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use sup_io::text::Printable;
use sup_model::checked::{Gid, Moment, Uid, bars_login};
use sup_model::directory::{Directory, Group, User, UserIndex};
use sup_model::nesting;
use sup_policy::access::{HostLoss, host_losses};

/// By name as the nodes know it, the gravest thing that each has in `old` and not in `new`.
pub fn revocations<'a>(
    old: &'a Directory,
    new: &Directory,
    now: Moment,
) -> BTreeMap<&'a str, String> {
    let active = new.users.iter().filter(|it| !it.is_parked_at(now));
    let active = HashMap::<Uid, &User>::from_iter(active.map(|it| (it.uid, it)));
    let (mut lost_groups, hosts) = (lost_groups(old, new), host_losses(old, new, now));
    let losses = old.users.iter().filter(|it| !it.is_parked_at(now));
    let losses = losses.filter_map(|before| {
        let loss = match active.get(&before.uid) {
            None => "their account".into(),
            Some(after) if forbids_login(after) && !forbids_login(before) => "their shell".into(),
            Some(after) if before.keys.iter().any(|it| !after.keys.contains(it)) => {
                "a key that was removed".into()
            }
            Some(after) if after.gid != before.gid => "their former primary group".into(),
            Some(_) if hosts.get(&before.uid) > Some(&HostLoss::Nothing) => {
                "a login that the host rules no longer give".into()
            }
            Some(_) => format!("the group {}", Printable(lost_groups.remove(&before.uid)?)),
        };
        Some((before.name.as_str(), loss))
    });
    losses.collect()
}

fn forbids_login(user: &User) -> bool {
    bars_login(user.shell.as_str())
}

/// For each user, one group that they have left or that grants nothing any more.
fn lost_groups<'a>(old: &'a Directory, new: &Directory) -> HashMap<Uid, &'a str> {
    fn key(group: &Group) -> Result<Gid, &str> {
        group.identity.gid().ok_or(group.identity.name())
    }
    let later = new.groups.iter().zip(members(new));
    let later = later.filter(|(it, _)| !it.is_refused());
    let later = HashMap::<_, _>::from_iter(later.map(|it| (key(it.0), it)));
    let mut lost = HashMap::new();
    let earlier = old.groups.iter().zip(members(old));
    for (group, before) in earlier.filter(|(it, _)| !it.is_refused()) {
        let after = (later.get(&key(group))).filter(|(it, _)| it.may_grant >= group.may_grant);
        let after = after.map_or(&[][..], |(_, members)| members);
        let staying = HashSet::<Uid>::from_iter(uids(new, after));
        for uid in uids(old, &before).filter(|it| !staying.contains(it)) {
            lost.entry(uid).or_insert(group.identity.name());
        }
    }
    lost
}

fn uids<'a>(directory: &'a Directory, places: &'a [UserIndex]) -> impl Iterator<Item = Uid> + 'a {
    (places.iter()).filter_map(|&place| Some(directory.users.get(place as usize)?.uid))
}

/// With those of subgroups, unless they are too many.
fn members(directory: &Directory) -> Vec<Rc<[UserIndex]>> {
    let groups = &directory.groups;
    nesting::flatten(directory, |_| true, |_| true)
        .unwrap_or_else(|_| groups.iter().map(|it| it.members[..].into()).collect())
}

#[cfg(test)]
mod tests {
    use sup_model::checked::{AbsolutePath, Gecos, UserName};
    use sup_model::directory::{GroupIdentity, Standing};

    use super::*;

    const NOW: i64 = 1_893_456_000;

    /// ann is in `inner`, which is in `outer`. bo is in neither.
    fn directory() -> Directory {
        let user = |(name, uid)| User {
            name: UserName::new(name, false).unwrap(),
            uid: Uid::new(uid).unwrap(),
            gid: Gid::new(100).unwrap(),
            gecos: Gecos::clean("".into()).0,
            home: AbsolutePath::new("/").unwrap(),
            shell: AbsolutePath::new("/bin/sh").unwrap(),
            expiry: None,
            standing: Standing::Active,
            has_personal_group: false,
            keys: Default::default(),
            password: None,
        };
        let group = |name: &str, members, subgroups| Group {
            identity: GroupIdentity::Label(name.into()),
            may_grant: true,
            members,
            subgroups,
        };
        Directory {
            users: [("ann", 2000), ("bo", 2001)].map(user).into(),
            groups: vec![
                group("inner", vec![0], vec![]),
                group("outer", vec![], vec![0]),
            ],
            ..Directory::default()
        }
    }

    fn named(change: impl FnOnce(&mut Directory)) -> String {
        let (old, mut new) = (directory(), directory());
        change(&mut new);
        let found = revocations(&old, &new, Moment::of_second(NOW));
        String::from_iter(found.iter().map(|(name, loss)| format!("{name}: {loss}")))
    }

    #[test]
    fn each_kind_of_loss_is_named() {
        let ended = Some(Moment::of_second(NOW));
        let nologin = AbsolutePath::new("/sbin/nologin").unwrap();
        assert_eq!(named(|it| drop(it.users.pop())), "bo: their account");
        assert_eq!(named(|it| it.users[1].expiry = ended), "bo: their account");
        assert_eq!(named(|it| it.users[1].shell = nologin), "bo: their shell");
        assert_eq!(
            named(|it| it.users[1].gid = Gid::new(101).unwrap()),
            "bo: their former primary group"
        );
        let outer = "ann: the group outer";
        assert_eq!(named(|it| it.groups[1].subgroups.clear()), outer);
        assert_eq!(named(|it| it.groups[1].may_grant = false), outer);
        assert_eq!(named(|it| drop(it.groups.pop())), outer);
    }

    #[test]
    fn a_gain_a_rename_and_an_end_still_to_come_are_none() {
        let later = Some(Moment::of_second(NOW + 1));
        let name = UserName::new("bob", false).unwrap();
        assert_eq!(named(|it| it.groups[1].members.push(1)), "");
        assert_eq!(named(|it| it.users[1].name = name), "");
        assert_eq!(named(|it| it.users[1].expiry = later), "");
    }
}
