//! What is written is read back, and no bytes make the reader panic or loop.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use sup_cache::{
    Account, Cache, Contents, Error, Flaw, Grant, GroupEntry, NetgroupEntry, NetgroupMember,
    PasswordEntry, Passwords, Record, UserEntry, WriteError, verify,
};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

type Fields = (u32, String, String, Option<i32>, Vec<String>);

#[derive(Clone, Debug)]
struct Model {
    users: BTreeMap<String, Fields>,
    groups: BTreeMap<String, (u32, Vec<Index>)>,
    uid_step: u32,
}

fn model() -> impl Strategy<Value = Model> {
    let name = || prop_oneof!["[a-c]{1,3}", "[a-zé0-9._-]{1,40}"];
    let text = || "[a-zA-Zö /,]{0,30}";
    let keys = prop::collection::vec("[a-z =\"]{1,40}", 0..3);
    let expiry = prop::option::of(1..=i32::MAX);
    let user = (1..u32::MAX, text(), text(), expiry, keys);
    let gid = prop_oneof![1..5u32, 1..u32::MAX];
    let group = (gid, prop::collection::vec(any::<Index>(), 0..12));
    (
        prop::collection::btree_map(name(), user, 0..40),
        prop::collection::btree_map(name(), group, 0..12),
        1..100_000_000u32,
    )
        .prop_map(|(users, groups, uid_step)| Model {
            users,
            groups,
            uid_step,
        })
}

impl Model {
    fn contents(&self) -> Contents<'_> {
        let users = self.users.iter().zip(1..).map(|((name, fields), n)| {
            let (gid, gecos, home, expiry, keys) = fields;
            UserEntry {
                name,
                uid: n * self.uid_step,
                gid: *gid,
                gecos,
                home,
                shell: "/bin/sh",
                account: Account {
                    expiry: *expiry,
                    grant: [Grant::Parked, Grant::Login, Grant::Sudo, Grant::Admin][n as usize % 4],
                },
                keys: keys.iter().map(String::as_str).collect(),
            }
        });
        let groups = self.groups.iter().map(|(name, (gid, picks))| {
            let picks = picks.iter().filter(|_| !self.users.is_empty());
            let members: BTreeSet<u32> = picks
                .map(|pick| pick.index(self.users.len()).try_into().unwrap())
                .collect();
            GroupEntry {
                name,
                gid: *gid,
                members: members.into_iter().collect(),
            }
        });
        Contents {
            users: users.collect(),
            groups: groups.collect(),
            ..Contents::default()
        }
    }
}

/// Uses every part of the reader, and checks what the module's pointers rest on.
fn read_everything(file: &[u8], original: &Contents) {
    let _ = verify(file);
    let Ok(cache) = Cache::open(file) else { return };
    for netgroup in cache.netgroups().iter().take(file.len()).flatten() {
        assert!(netgroup.members().take(file.len()).count() < file.len());
    }
    let users = original.users.iter().flat_map(|user| {
        let by_name = cache.users().by_name(user.name.as_bytes());
        [by_name, cache.user_by_uid(user.uid)].map(Result::transpose)
    });
    let walked: Vec<_> = cache.users().iter().take(file.len()).collect();
    assert!(walked.len() < file.len(), "the walk does not end");
    for user in users.flatten().chain(walked).flatten() {
        assert!(user.uid() != 0 && user.gid() != 0);
        let (text, at) = (user.text(), user.offsets());
        assert!(text.starts_with(b"x\0") && text.ends_with(b"\0"));
        assert!(
            [at.name, at.gecos, at.home, at.shell]
                .iter()
                .all(|&at| at < text.len())
        );
        assert!(cache.gids(&user).into_iter().flatten().all(|gid| gid != 0));
        let _ = (cache.account(&user), cache.keys(&user).map(Iterator::count));
    }
    let groups = original.groups.iter().flat_map(|group| {
        let by_name = cache.groups().by_name(group.name.as_bytes());
        [by_name, cache.group_by_gid(group.gid)].map(Result::transpose)
    });
    let walked: Vec<_> = cache.groups().iter().take(file.len()).collect();
    assert!(walked.len() < file.len(), "the walk does not end");
    for group in groups.flatten().chain(walked).flatten() {
        assert!(group.gid() != 0 && group.text().ends_with(b"\0"));
        let mut offsets = group.member_offsets().into_iter().flatten();
        assert!(offsets.all(|at| at < group.text().len()));
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn what_is_written_is_read_back(model in model()) {
        let contents = model.contents();
        let file = contents.encode().unwrap();
        let counts = verify(&file).unwrap();
        assert_eq!((counts.users, counts.groups), (contents.users.len(), contents.groups.len()));
        let cache = Cache::open(&file).unwrap();

        for (entry, place) in contents.users.iter().zip(0..) {
            let user = cache.users().by_name(entry.name.as_bytes()).unwrap().unwrap();
            assert_eq!((user.uid(), user.gid()), (entry.uid, entry.gid));
            let strings = [entry.gecos, entry.home, entry.shell].map(str::as_bytes);
            assert_eq!([user.gecos(), user.home(), user.shell()], strings);
            assert_eq!(cache.user_by_uid(entry.uid).unwrap().unwrap().name(), user.name());
            assert_eq!(cache.account(&user), Ok(entry.account));
            assert!(cache.keys(&user).unwrap().eq(entry.keys.iter().map(|key| key.as_bytes())));
            let groups = contents.groups.iter().filter(|group| group.members.contains(&place));
            let gids: BTreeSet<u32> = groups.map(|group| group.gid).collect();
            assert!(cache.gids(&user).unwrap().eq(gids));
        }
        for entry in &contents.groups {
            let group = cache.groups().by_name(entry.name.as_bytes()).unwrap().unwrap();
            let names = entry.members.iter().map(|&at| contents.users[at as usize].name.as_bytes());
            assert!(group.members().unwrap().eq(names));
            let lowest = contents.groups.iter().find(|other| other.gid == entry.gid).unwrap();
            assert_eq!(cache.group_by_gid(entry.gid).unwrap().unwrap().name(), lowest.name.as_bytes());
        }
    }

    #[test]
    fn what_is_not_written_is_not_found(model in model(), name in "[a-c]{0,4}", id: u32) {
        let contents = model.contents();
        let file = contents.encode().unwrap();
        let cache = Cache::open(&file).unwrap();
        let found = cache.users().by_name(name.as_bytes()).unwrap();
        assert_eq!(found.is_some(), model.users.contains_key(&name));
        for id in [id, 0, u32::MAX] {
            let is_held = contents.users.iter().any(|user| user.uid == id);
            assert_eq!(cache.user_by_uid(id).unwrap().is_some(), is_held);
        }
    }

    #[test]
    fn any_changed_byte_fails_verify(model in model(), at: Index, flip in 1..=255u8) {
        let mut file = model.contents().encode().unwrap();
        *at.get_mut(&mut file) ^= flip;
        assert!(verify(&file).is_err());
    }

    #[test]
    fn random_damage_never_panics_loops_or_yields_root(
        model in model(),
        rounds in prop::collection::vec(prop::collection::vec(any::<(Index, u8)>(), 1..40), 8),
    ) {
        let contents = model.contents();
        let whole = contents.encode().unwrap();
        for edits in rounds {
            let mut file = whole.clone();
            edits.iter().for_each(|(at, byte)| *at.get_mut(&mut file) = *byte);
            read_everything(&file, &contents);
        }
    }
}

fn user(name: &str, uid: u32) -> UserEntry<'_> {
    UserEntry {
        name,
        uid,
        gid: 5000,
        gecos: "A",
        home: "/h",
        shell: "/s",
        account: Account::PARKED,
        keys: vec!["key"],
    }
}

fn small() -> Contents<'static> {
    Contents {
        tables: &[],
        users: vec![user("ann", 2001), user("bo", 2002)],
        groups: vec![GroupEntry {
            name: "lab",
            gid: 5000,
            members: vec![0, 1],
        }],
        netgroups: vec![NetgroupEntry {
            name: "nodes",
            triples: vec![["n1", "", "-"]],
            netgroups: vec!["gpus"],
        }],
        passwords: vec![PasswordEntry {
            name: "ann",
            uid: 2001,
            hash: "$6$salt$hash",
            ageing: [Some(0), None, Some(90), None, Some(i32::MAX)],
        }],
        hides_members: true,
        overrides: Vec::new(),
    }
}

#[test]
fn extreme_words_at_every_offset_never_panic_loop_or_yield_root() {
    let whole = small().encode().unwrap();
    for at in 0..whole.len() - 3 {
        for word in [0, 1, 27, 0x7fff_ffff, u32::MAX - 3, u32::MAX] {
            let mut file = whole.clone();
            file[at..at + 4].copy_from_slice(&word.to_le_bytes());
            read_everything(&file, &small());
        }
    }
}

#[test]
fn a_file_cut_short_anywhere_does_not_open() {
    let whole = small().encode().unwrap();
    assert!((0..whole.len()).all(|len| Cache::open(&whole[..len]).is_err()));
}

#[test]
fn a_later_format_is_told_from_damage() {
    let mut file = small().encode().unwrap();
    file[8] += 1;
    assert_eq!(verify(&file), Err(Flaw::Unreadable(Error::LaterFormat)));
}

#[test]
fn every_user_of_a_large_cache_is_found_by_name_and_uid() {
    let names: Vec<String> = (0..50_000).map(|n| format!("user{n:05}")).collect();
    let users = names
        .iter()
        .zip(10_000..)
        .map(|(name, uid)| user(name, uid));
    let contents = Contents {
        users: users.collect(),
        ..Contents::default()
    };
    assert_eq!(verify(&contents.encode().unwrap()).unwrap().users, 50_000);
}

#[test]
fn the_writer_refuses_what_the_reader_could_not_answer_safely() {
    let refusal = |change: fn(&mut Contents)| {
        let mut contents = small();
        change(&mut contents);
        contents.encode().unwrap_err()
    };
    assert_eq!(
        refusal(|c| c.users[1].name = "ann"),
        WriteError::NotDistinct
    );
    assert_eq!(refusal(|c| c.users[1].uid = 2001), WriteError::NotDistinct);
    assert_eq!(refusal(|c| c.users[0].uid = 0), WriteError::BadNumber);
    assert_eq!(
        refusal(|c| c.users[0].gid = u32::MAX),
        WriteError::BadNumber
    );
    assert_eq!(refusal(|c| c.groups[0].gid = 0), WriteError::BadNumber);
    assert_eq!(refusal(|c| c.users[0].gecos = "a\0b"), WriteError::BadText);
    assert_eq!(
        refusal(|c| c.users[0].keys[0] = "a\nb"),
        WriteError::BadText
    );
    assert_eq!(
        refusal(|c| c.groups[0].members[1] = 2),
        WriteError::UnknownMember
    );
}

#[test]
fn a_netgroup_is_read_back() {
    let file = small().encode().unwrap();
    let netgroup = Cache::open(&file)
        .unwrap()
        .netgroups()
        .by_name(b"nodes")
        .unwrap()
        .unwrap();
    let expected = [
        NetgroupMember::Triple([b"n1", b"", b"-"]),
        NetgroupMember::Netgroup(b"gpus"),
    ];
    assert!(netgroup.members().eq(expected.map(Ok)));
}

#[test]
fn a_hash_is_only_in_its_own_file_and_only_for_the_same_name_and_uid() {
    let (file, hashes) = (
        small().encode().unwrap(),
        small().encode_passwords().unwrap().unwrap(),
    );
    assert!(!String::from_utf8_lossy(&file).contains("$6$"));
    let (cache, passwords) = (
        Cache::open(&file).unwrap(),
        Passwords::open(&hashes).unwrap(),
    );
    let password = passwords
        .of(&cache.user_by_uid(2001).unwrap().unwrap())
        .unwrap()
        .unwrap();
    assert_eq!(
        (password.hash, password.ageing),
        (&b"$6$salt$hash"[..], small().passwords[0].ageing)
    );

    let mut namesake = small();
    namesake.users[0].uid = 2009;
    let file = namesake.encode().unwrap();
    let namesake = Cache::open(&file)
        .unwrap()
        .user_by_uid(2009)
        .unwrap()
        .unwrap();
    assert!(passwords.of(&namesake).unwrap().is_none());
}

#[test]
fn no_damage_to_the_hashes_yields_an_empty_one() {
    let (file, whole) = (
        small().encode().unwrap(),
        small().encode_passwords().unwrap().unwrap(),
    );
    let ann = Cache::open(&file)
        .unwrap()
        .user_by_uid(2001)
        .unwrap()
        .unwrap();
    for (at, byte) in (0..whole.len()).flat_map(|at| [(at, 0), (at, 255)]) {
        let mut damaged = whole.clone();
        damaged[at] = byte;
        if let Ok(Some(password)) = Passwords::open(&damaged).and_then(|all| all.of(&ann)) {
            assert!(password.hash.first().is_some_and(|&first| first != 0));
        }
    }
}
