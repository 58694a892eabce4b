//! What each release makes of the same groups.

use std::collections::BTreeSet;

use sup_io::quota::Quota;

use super::user_row::UserRow;
use super::{decode, encode, released_groups};
use crate::checked::{Gid, GroupName};
use crate::directory::{Directory, Group, GroupIdentity};
use crate::nesting::tests::{group, refused};
use crate::nesting::{Reach, within};

const USERS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

fn posix(name: &str, gid: u32) -> GroupIdentity {
    GroupIdentity::Posix {
        name: GroupName::new(name, false).unwrap(),
        gid: Gid::new(gid).unwrap(),
    }
}

/// The primary gids are 3000 and on.
fn directory(groups: Vec<Group>, nesting_depth: Option<u32>) -> Directory {
    let users = USERS.into_iter().zip(0..).map(|(name, number)| UserRow {
        name,
        uid: 2000 + number,
        gid: 3000 + number,
        gecos: "",
        home: "/",
        shell: "/bin/sh",
        expiry: None,
        standing: 0,
        has_personal_group: false,
        key_count: 0,
    });
    Directory {
        users: users.map(|it| it.check(&mut &[][..]).unwrap()).collect(),
        groups,
        nesting_depth,
        ..Directory::default()
    }
}

fn any_directory(rng: &mut fastrand::Rng) -> Directory {
    let count = rng.u32(1..9);
    let depth = rng.bool().then(|| rng.u32(0..3));
    let groups = (0..count).map(|place| {
        let mut some = |end| BTreeSet::from_iter((0..rng.usize(..3)).map(|_| rng.u32(..end)));
        let (members, subgroups) = (Vec::from_iter(some(6)), Vec::from_iter(some(count)));
        let gid = rng.u32(3000..3012);
        let (identity, may_grant) = match rng.u8(..6) {
            0 => (refused(rng.bool()), false),
            1 => (GroupIdentity::Label(format!(" {place}").into()), true),
            2 | 3 => (posix(&format!("R&D {place}"), gid), true),
            4 if place == 1 => (posix("wheel", gid), true),
            _ => (posix(&format!("gid-{}", 3000 + place), gid), true),
        };
        Group {
            identity,
            may_grant,
            ..group(&members, &subgroups)
        }
    });
    directory(groups.collect(), depth)
}

fn start_of_addition(plain: &[u8]) -> Option<usize> {
    plain.windows(7).position(|it| it == b"\x06groups")
}

fn as_released(directory: &Directory) -> Directory {
    let plain = encode(directory, "").unwrap();
    let end = start_of_addition(&plain).unwrap_or(plain.len());
    decode(&plain[..end], Quota::AMPLE).unwrap().directory
}

/// Those who are listed within a group, and the gids whose primary members count too.
fn reach(directory: &Directory, root: usize, has_wheel: bool) -> (BTreeSet<u32>, BTreeSet<u32>) {
    let counts = |place: usize| has_wheel || !directory.groups[place].is_privileged();
    let groups = || {
        within(
            directory,
            vec![root.try_into().unwrap()],
            Reach::Grant(&counts),
        )
    };
    let gids = groups().filter_map(|it| it.identity.gid().map(Gid::get));
    let members = groups().flat_map(|it| it.members.clone());
    (members.collect(), gids.filter(|it| *it < 3006).collect())
}

#[test]
fn a_new_node_gets_the_whole_and_a_released_one_the_same_members() {
    let mut rng = fastrand::Rng::with_seed(15);
    for _ in 0..2000 {
        let whole = any_directory(&mut rng);
        let plain = encode(&whole, "").unwrap();
        assert_eq!(decode(&plain, Quota::AMPLE).unwrap().directory, whole);

        let (released, unlinked) = (as_released(&whole), released_groups::unlinked(&whole));
        for (place, group) in whole.groups.iter().enumerate() {
            let counterpart = &released.groups[place];
            assert_eq!(counterpart.identity.name(), group.identity.name());
            assert_eq!(counterpart.may_grant, group.may_grant);
            if group.carries() {
                let (new, old) = (reach(&whole, place, false), reach(&released, place, false));
                assert_eq!(old.0, new.0, "{whole:?}");
                assert!(old.1.is_subset(&new.1), "{whole:?}");
                assert!(old.1 == new.1 || !unlinked.is_empty(), "{whole:?}");
                let (new, old) = (reach(&whole, place, true), reach(&released, place, true));
                assert!(
                    old.0.is_subset(&new.0) && old.1.is_subset(&new.1),
                    "{whole:?}"
                );
            }
        }
        let substitutes = &released.groups[whole.groups.len()..];
        assert_eq!(substitutes.len(), released_groups::renamed(&whole).len());
        assert!(substitutes.iter().all(|it| !it.may_grant));
    }
}

#[test]
fn a_substitute_takes_no_name_that_is_in_use() {
    let named = |name| Group {
        identity: posix(name, 3000),
        ..group(&[], &[])
    };
    let whole = directory(["GID-3000", "R&D", "x+y"].map(named).into(), None);
    let released = as_released(&whole);
    let names = Vec::from_iter(released.groups.iter().map(|it| it.identity.name()));
    assert_eq!(names[3..], ["gid-3000-2", "gid-3000-3"]);
}

#[test]
fn plain_groups_take_no_addition() {
    let plain = encode(&directory(vec![group(&[0], &[0])], None), "").unwrap();
    assert_eq!(start_of_addition(&plain), None);
}

#[test]
fn a_damaged_addition_gives_no_name_or_place_that_breaks_a_rule() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut refusals = 0;
    for _ in 0..5000 {
        let mut plain = encode(&any_directory(&mut rng), "").unwrap();
        let Some(start) = start_of_addition(&plain) else {
            continue;
        };
        let at = rng.usize(start + 8..plain.len());
        plain[at] = *rng.choice(&[0, 1, 9, b':', 251, 253]).unwrap();
        let Ok(read) = decode(&plain, Quota::AMPLE) else {
            refusals += 1;
            continue;
        };
        let groups = &read.directory.groups;
        for group in groups {
            assert!(group.identity.gid().is_none() || !group.identity.name().contains(':'));
            assert!(group.members.iter().all(|&it| it < 6));
            assert!((group.subgroups.iter()).all(|&it| (it as usize) < groups.len()));
        }
    }
    assert!(refusals > 1000, "{refusals}");
}
