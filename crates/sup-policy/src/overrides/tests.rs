use proptest::prelude::*;
use sup_cache::{Grant, OverrideRow};
use sup_model::checked::Gid;
use sup_model::checked::GroupName;
use sup_model::directory::Directory;
use sup_model::generation::Generation;
use sup_model::overrides::{Effect, Override, Overrides};

use super::*;
use crate::access::SudoGroup;
use crate::access::test_host::Host;
use crate::fixtures::{TODAY, day, directories, directory, password, seeded, user};

const LOCK: Effect = Effect::Lock { ends_work: false };
const ACCESS: &str =
    "[access]\nlogin = [\"lab\", \"staff\"]\nsudo = [\"ops\"]\ndeny = [\"guests\"]\n";

fn grant(sudo: bool) -> Effect {
    Effect::Grant { sudo, nodes: None }
}

/// Three bits for each user.
fn rows(site: &Directory, choices: &[u8]) -> Vec<OverrideRow> {
    let mut list = Overrides::default();
    for (user, choice) in site.users.iter().zip(choices) {
        let new = |effect| Override::new(user.name.as_str(), user.uid.get(), effect, day(TODAY));
        if choice & 1 != 0 {
            list.place(new(LOCK));
        }
        if choice & 2 != 0 {
            let until = Some(day(TODAY + 1).second() + i64::from(choice / 2));
            list.place(Override {
                until,
                ..new(grant(choice & 4 != 0))
            });
        }
    }
    list.rows(None, day(TODAY))
}

fn others() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["absent", "park", "resolve"][..])
}

fn made(site: &Directory, others: &str, rows: &[OverrideRow]) -> Generation {
    let mut host = Host::new(&format!("{ACCESS}others = \"{others}\""));
    host.overrides = rows.into();
    host.sudo_group = Some(SudoGroup {
        name: GroupName::new("sudoers", false).unwrap(),
        gid: Gid::new(60_000).unwrap(),
    });
    Generation::encode(&host.view(site).0, site).unwrap()
}

fn amended(live: Generation, rows: &[OverrideRow], fresh: Option<&Generation>) -> Generation {
    let view = live.open().unwrap();
    let Some(amendment) = Amendment::of(&view.cache, rows).unwrap() else {
        return live;
    };
    let fresh = fresh.map(|it| it.open().unwrap());
    let done = amendment.apply(&view, fresh.as_ref(), |_| None).unwrap();
    sup_cache::verify(&done.generation().cache).unwrap();
    Generation {
        cache: done.generation().cache.clone(),
        passwords: done.generation().passwords.clone(),
    }
}

fn grant_of(generation: &Generation, uid: u32) -> Grant {
    let cache = generation.open().unwrap().cache;
    let user = cache.user_by_uid(uid).unwrap();
    user.map_or(Grant::Parked, |it| cache.account(&it).unwrap().grant)
}

fn sites() -> impl Strategy<Value = Directory> {
    directories().prop_map(|mut site| {
        for (user, place) in site.users.iter_mut().zip(0..) {
            user.password = password("$6$salt$0123456789abcdef").filter(|_| place % 2 == 0);
        }
        site
    })
}

fn choices() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(0..8_u8, 0..12)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_lock_without_the_directory_gives_the_bytes_of_a_sync(
        site in sites(), before in choices(), locks in choices(), others in others(),
    ) {
        let more = before.iter().chain([&0; 12]).zip(locks.iter().chain([&0; 12]));
        let after = rows(&site, &Vec::from_iter(more.map(|(a, b)| a | b & 1)));
        let live = made(&site, others, &rows(&site, &before));
        let (done, synced) = (amended(live, &after, None), made(&site, others, &after));
        prop_assert!(done.cache == synced.cache && done.passwords == synced.passwords);
    }

    #[test]
    fn with_the_directory_any_change_gives_the_bytes_of_a_sync(
        site in sites(), before in choices(), after in choices(), others in others(),
    ) {
        let after = rows(&site, &after);
        let (live, synced) = (made(&site, others, &rows(&site, &before)), made(&site, others, &after));
        let done = amended(live, &after, Some(&synced));
        prop_assert!(done.cache == synced.cache && done.passwords == synced.passwords);
    }

    #[test]
    fn without_the_directory_nobody_has_more_than_before_or_than_is_due(
        site in sites(), before in choices(), after in choices(),
    ) {
        let (before, after) = (rows(&site, &before), rows(&site, &after));
        let [live, synced] = [&before, &after].map(|it| made(&site, "absent", it));
        let done = amended(made(&site, "absent", &before), &after, None);
        for uid in site.users.iter().map(|it| it.uid.get()) {
            prop_assert!(grant_of(&done, uid) <= grant_of(&live, uid).min(grant_of(&synced, uid)));
        }
        let later = amended(done, &after, Some(&synced));
        for uid in site.users.iter().map(|it| it.uid.get()) {
            prop_assert_eq!(grant_of(&later, uid), grant_of(&synced, uid));
        }
    }
}

fn followed(effect: Effect, site: &Directory, identity: Identity) -> Vec<(String, Vec<u32>)> {
    let list = Overrides::from_iter([Override::new("ann", 2001, effect, day(TODAY))]);
    let list = following(&list, site, identity);
    Vec::from_iter(list.iter().map(|it| (it.name.clone(), it.uids().collect())))
}

#[test]
fn an_override_follows_the_person_and_not_the_name() {
    let one = |name: &str, uids: &[u32]| vec![(name.to_owned(), uids.to_vec())];
    let renamed = directory([user("ann", 2002), user("anna", 2001)], []);
    assert_eq!(
        followed(LOCK, &renamed, Identity::Ledger),
        one("anna", &[2001])
    );

    let mut moved = directory([user("ann", 2002)], []);
    assert_eq!(
        followed(LOCK, &moved, Identity::Ledger),
        one("ann", &[2001])
    );
    assert_eq!(
        followed(LOCK, &moved, Identity::Name),
        one("ann", &[2002, 2001])
    );
    assert_eq!(
        followed(grant(false), &moved, Identity::Name),
        one("ann", &[2001])
    );
    moved.lineage.renumbered.insert((2001, 2002));
    assert_eq!(
        followed(LOCK, &moved, Identity::Ledger),
        one("ann", &[2002, 2001])
    );

    let mut released = directory([user("bo", 2001)], []);
    released.lineage.released.insert((2001, b"ann".into()));
    assert_eq!(followed(LOCK, &released, Identity::Ledger), []);
    released.users.insert(0, user("ann", 2002));
    assert_eq!(
        followed(LOCK, &released, Identity::Ledger),
        one("ann", &[2002])
    );
}
