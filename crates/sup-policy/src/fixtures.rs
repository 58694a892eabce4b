//! Directories and settings for this crate's tests.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::RngSeed;
use sup_cache::Contents;
use sup_config::{ConfigError, Section, Tree};
use sup_model::checked::{
    AbsolutePath, Gecos, Gid, GroupName, Moment, Password, SshKey, Uid, UserName,
};
use sup_model::directory::{Directory, Group, GroupIdentity, Standing, User};

pub const TODAY: i64 = 20_000;
pub const GROUP_NAMES: [&str; 5] = ["guests", "lab", "leads", "ops", "staff"];
const USER_NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    }
}

pub fn settings<T>(
    toml: &str,
    read: impl FnOnce(&Section) -> Result<T, ConfigError>,
) -> Result<T, ConfigError> {
    let file = Path::new("sup.toml");
    let tree = Tree::new(file, sup_config::parse(file, toml)?);
    read(&Section::root(&tree, &["access", "accounts", "guard"])?)
}

pub fn day(days: i64) -> Moment {
    Moment::of_day(days).unwrap()
}

/// They differ only in their comments.
pub fn key(comment: &str) -> SshKey {
    SshKey::new(&format!("k AAAAAWsAAAABeA== {comment}")).unwrap()
}

pub fn password(hash: &str) -> Option<Box<Password>> {
    Some(Password::new(hash, [None; 5]).unwrap().into())
}

/// Active, with one key, and with a primary gid that is their uid.
pub fn user(name: &str, uid: u32) -> User {
    User {
        name: UserName::new(name, true).unwrap(),
        uid: Uid::new(uid).unwrap(),
        gid: Gid::new(uid).unwrap(),
        gecos: Gecos::clean("".into()).0,
        home: AbsolutePath::new(&format!("/home/{uid}")).unwrap(),
        shell: AbsolutePath::new("/bin/bash").unwrap(),
        expiry: None,
        standing: Standing::Active,
        has_personal_group: false,
        keys: [key(&uid.to_string())].into(),
        password: None,
    }
}

pub fn group(name: &str, gid: u32, members: &[u32]) -> Group {
    let (name, gid) = (GroupName::new(name, true).unwrap(), Gid::new(gid).unwrap());
    Group {
        identity: GroupIdentity::Posix { name, gid },
        ..group_without_gid("", members)
    }
}

pub fn group_without_gid(name: &str, members: &[u32]) -> Group {
    Group {
        identity: GroupIdentity::Label(name.into()),
        may_grant: true,
        members: members.into(),
        subgroups: Vec::new(),
    }
}

/// Both must be in name order.
pub fn directory(users: impl Into<Vec<User>>, groups: impl Into<Vec<Group>>) -> Directory {
    Directory {
        users: users.into(),
        groups: groups.into(),
        ..Directory::default()
    }
}

pub fn members<'a>(contents: &Contents<'a>, group: &str) -> Option<Vec<&'a str>> {
    let group = contents.groups.iter().find(|it| it.name == group)?;
    let names = group.members.iter();
    Some(names.map(|&it| contents.users[it as usize].name).collect())
}

/// Few names and ids, so that any two have renames, swaps and reused names between them.
pub fn directories() -> impl Strategy<Value = Directory> {
    let users = named_ids(&USER_NAMES, 2000)
        .prop_flat_map(|all| Vec::from_iter(all.into_iter().map(|(name, id)| users(name, id))));
    (users, named_ids(&GROUP_NAMES, 3000)).prop_flat_map(|(users, names)| {
        let (user_count, group_count) = (users.len(), names.len());
        let groups = names.into_iter().map(|(name, gid)| {
            let has_gid = prop::bool::weighted(0.8);
            (has_gid, places(user_count, 3), places(group_count, 2)).prop_map(
                move |(has_gid, members, subgroups)| Group {
                    subgroups,
                    ..match has_gid {
                        true => group(name, gid, &members),
                        false => group_without_gid(name, &members),
                    }
                },
            )
        });
        Vec::from_iter(groups).prop_map(move |groups| directory(users.clone(), groups))
    })
}

fn named_ids(names: &[&'static str], first: u32) -> BoxedStrategy<Vec<(&'static str, u32)>> {
    let (names, ids) = (names.to_vec(), Vec::from_iter((first..).take(names.len())));
    prop_oneof![Just(ids.clone()), Just(ids).prop_shuffle()]
        .prop_flat_map(move |ids| {
            let all = Vec::from_iter(names.iter().copied().zip(ids));
            subsequence(all, 2..=names.len())
        })
        .boxed()
}

fn places(count: usize, most: usize) -> impl Strategy<Value = Vec<u32>> {
    subsequence(Vec::from_iter((0..).take(count)), 0..=most.min(count))
}

fn users(name: &'static str, uid: u32) -> impl Strategy<Value = User> {
    let standing = prop_oneof![
        9 => Just(Standing::Active),
        1 => Just(Standing::Inactive),
        1 => Just(Standing::Refused),
        1 => Just(Standing::Left),
    ];
    let expiry = prop::option::weighted(0.2, TODAY - 1..=TODAY + 1);
    let gid = prop_oneof![3 => Just(uid), 1 => 3000..3005u32];
    let keys = subsequence(vec!["desk", "laptop"], 0..=2);
    (standing, expiry, gid, keys, any::<bool>()).prop_map(
        move |(standing, expiry, gid, keys, has_password)| User {
            standing,
            expiry: expiry.map(day),
            gid: Gid::new(gid).unwrap(),
            keys: keys.iter().map(|it| key(&format!("{it}-{uid}"))).collect(),
            password: password("$6$salt$0123456789").filter(|_| has_password),
            ..user(name, uid)
        },
    )
}
