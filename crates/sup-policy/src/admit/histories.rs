//! Random histories of a small, unruly source, with and without stable ids.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use sup_model::checked::Moment;
use sup_model::directory::Standing;
use sup_model::findings::Bar;
use sup_model::records::{RawId, RawUser, StableId};

use super::*;
use crate::accounts::{IdRange, NamePolicy, OnDeparture, OnIdMismatch, SourceDefaults};

fn rules(rng: &mut Rng) -> Accounts {
    let policies = [
        NamePolicy::Attribute,
        NamePolicy::Attribute,
        NamePolicy::Email,
        NamePolicy::FullName,
    ];
    let shaping = rng.choice([
        "",
        "",
        "accounts.replace_space = '_'",
        "accounts = { name_format = '%u.x', lowercase_names = true }",
        "accounts.ignore_users = ['a', 'b']",
    ]);
    let read = |root: &sup_config::Section| Accounts::read(root, SourceDefaults::NONE);
    Accounts {
        id_pool: rng.bool().then_some(IdRange(2005..=9999)),
        names: rng.choice(policies).unwrap(),
        on_departure: rng
            .choice([OnDeparture::Remove, OnDeparture::Disable])
            .unwrap(),
        on_id_mismatch: rng
            .choice([OnIdMismatch::Report, OnIdMismatch::Adopt])
            .unwrap(),
        ..crate::fixtures::settings(shaping.unwrap(), read).unwrap()
    }
}

/// The person is written in the shell, so that the outcome shows who was given what.
fn record(person: usize, has_stable_id: bool, rng: &mut Rng) -> RawUser {
    let name = rng
        .choice(["a", "b", "c", "d", "e", "f", "g", "A", "b d"])
        .unwrap();
    // Some names are moved aside, in Entra's way or in an administrator's.
    let name = &*match rng.u8(..8) {
        0 => format!("{person:032x}{name}"),
        1 => format!("{name}.old"),
        _ => name.to_owned(),
    };
    RawUser {
        inactive: rng.u8(..4) == 0,
        stable_id: has_stable_id.then(|| StableId(person.to_string().into())),
        email: format!("{name}@example.org").into(),
        gecos: name.into(),
        shell: format!("/{person}").into(),
        uid: rng
            .choice([RawId::Missing, RawId::Number(rng.clone().u32(2000..2010))])
            .unwrap(),
        ..RawUser::new(Origin::Named(person.to_string().into()), name.into())
    }
}

fn run(users: Vec<RawUser>, rules: &Accounts, book: &mut Book) -> Directory {
    let admission = Admission {
        rules,
        local: &LocalAccounts::parse("", ""),
        is_published: &|_| false,
        now: 0,
    };
    let raw = RawRecords {
        users,
        ..RawRecords::default()
    };
    admission.admit(raw, book).unwrap().directory
}

fn assert_is_unambiguous(directory: &Directory, book: &Book, seed: u64) {
    let names = BTreeSet::from_iter(directory.users.iter().map(|it| fold_case(it.name.as_str())));
    let uids = BTreeSet::from_iter(directory.users.iter().map(|it| it.uid));
    assert_eq!(
        [names.len(), uids.len()],
        [directory.users.len(); 2],
        "seed {seed}: {directory:#?}"
    );
    let held = Vec::from_iter(book.users.iter().flat_map(|it| it.ids()));
    assert_eq!(BTreeSet::from_iter(&held).len(), held.len(), "seed {seed}");
}

#[test]
fn no_uid_passes_to_another_and_neither_order_nor_a_second_run_changes_anything() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (mut rules, has_stable_ids) = (rules(&mut rng), rng.bool());
        let (mut people, mut book) = (BTreeMap::new(), Book::default());
        let mut owners = BTreeMap::new();
        for _ in 0..20 {
            for _ in 0..rng.usize(1..4) {
                let person = rng.usize(..8);
                match rng.u8(..3) {
                    0 => _ = people.remove(&person),
                    _ => _ = people.insert(person, record(person, has_stable_ids, &mut rng)),
                }
            }
            if rng.u8(..10) == 0 {
                rules = self::rules(&mut rng);
            }
            let users = Vec::from_iter(people.values().cloned());
            let mut shuffled = users.clone();
            rng.shuffle(&mut shuffled);
            let (book_before, in_other_order) =
                (book.clone(), run(shuffled, &rules, &mut book.clone()));
            let directory = run(users.clone(), &rules, &mut book);
            assert_eq!(directory, in_other_order, "seed {seed}");
            assert_is_unambiguous(&directory, &book, seed);

            let active = |directory: &Directory| {
                let users = directory
                    .users
                    .iter()
                    .filter(|it| it.standing == Standing::Active);
                BTreeMap::from_iter(users.map(|it| (it.shell.as_str().to_owned(), it.uid.get())))
            };
            let again = run(users, &rules, &mut book);
            assert_is_unambiguous(&again, &book, seed);
            for (person, uid) in active(&directory) {
                assert_eq!(active(&again).get(&person), Some(&uid), "seed {seed}");
                // The same name with the same uid is the same person, whatever the stable id.
                let record = &people[&person[1..].parse().unwrap()];
                let is_namesake = book_before.users.iter().any(|it| {
                    it.is_called(&record.name) && it.ids().any(|id| Some(id) == record.uid.number())
                });
                let earlier = owners.insert(uid, person.clone()).unwrap_or(person.clone());
                if is_namesake {
                    let former_ids = book
                        .users
                        .iter()
                        .filter(|it| it.id == uid)
                        .flat_map(|it| it.ids());
                    owners.extend(former_ids.map(|id| (id, person.clone())));
                }
                assert!(
                    !has_stable_ids || is_namesake || earlier == person,
                    "seed {seed}: uid {uid}"
                );
            }
        }
    }
}

fn change_way_in(user: &mut RawUser, rng: &mut Rng) {
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    match rng.u8(..6) {
        0 => user.inactive ^= true,
        1 => user.expiry = Some(Moment::of_second(rng.i64(1..4) * 86_400)),
        2 => user.shell = rng.choice(["", "/bin/sh", "sh"]).unwrap().into(),
        3 => user.keys = (rng.choice([key, "junk"]).into_iter().map(String::from)).collect(),
        4 => user.disable(
            rng.choice([Bar::FailsAccessFilter, Bar::Disabled { by: "x".into() }])
                .unwrap(),
        ),
        _ => (user.inactive, user.bar, user.expiry) = (false, None, None),
    }
}

fn save(book: &mut Book) {
    for row in book.users.rows.iter_mut().chain(&mut book.groups.rows) {
        (row.key, row.is_changed) = (Some(1), false);
    }
}

#[test]
fn a_patch_gives_what_a_whole_admission_would() {
    let mut patches = 0;
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let (rules, has_stable_ids) = (rules(&mut rng), rng.bool());
        let (mut people, mut book) = (BTreeMap::new(), Book::default());
        let mut last: Option<(Directory, Precedent)> = None;
        for step in 0..30 {
            let person = rng.usize(..6);
            match (rng.u8(..12), people.get_mut(&person)) {
                (0, _) => _ = people.remove(&person),
                (1, Some(user)) => {
                    let twin = RawUser {
                        origin: Origin::Named(format!("twin of {person}").into()),
                        ..RawUser::clone(user)
                    };
                    people.insert((person + 1) % 6, twin);
                }
                (3.., Some(user)) => change_way_in(user, &mut rng),
                _ => _ = people.insert(person, record(person, has_stable_ids, &mut rng)),
            }
            let mut raw = RawRecords {
                users: people.values().cloned().collect(),
                ..RawRecords::default()
            };
            rng.shuffle(&mut raw.users);
            let now = step * 10_000;
            let digests = super::UserDigests::of_all(&raw.users, Moment::of_second(now));
            let outline = Outline::of(&raw, digests).unwrap();
            let patched = last.take().and_then(|(directory, mut precedent)| {
                let changed = precedent.changed(&outline, &raw.users)?;
                let changes = precedent.take_in(&changed, Moment::of_second(now))?;
                patches += changes.len();
                Some((precedent.patch(directory, &changes, &rules)?, precedent))
            });
            let admission = Admission {
                rules: &rules,
                local: &LocalAccounts::parse("", ""),
                is_published: &|_| false,
                now,
            };
            let mut whole = admission.admit(raw, &mut book).unwrap();
            if let Some((mut patched, precedent)) = patched {
                whole.findings.retain_mut(|it| it.fit_to_run(false));
                whole.findings.sort();
                patched.findings.sort();
                assert_eq!(patched.directory, whole.directory, "seed {seed}");
                assert_eq!(patched.findings, whole.findings, "seed {seed}");
                assert!(!book.users.is_changed(), "seed {seed}");
                last = Some((patched.directory, precedent));
            } else {
                last = Precedent::of(outline, &whole, &book).map(|it| (whole.directory, it));
            }
            save(&mut book);
        }
    }
    assert!(patches > 1000, "{patches}");
}
