use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sup_model::checked::Moment;
use sup_model::origin::Origin;
use sup_model::records::{Handle, Member, RawGroup, RawId, RawUser};

use super::*;
use crate::access::{Access, Node};
use crate::accounts::SourceDefaults;
use crate::local_accounts::LocalAccounts;

/// Few names and ids, so that duplicates, clashes and cycles are the rule.
fn records() -> impl Strategy<Value = RawRecords> {
    let name = || prop_oneof![6 => "[a-l]", 1 => "[A-C]", 1 => Just("bad name!".to_owned())];
    let id =
        || prop_oneof![8 => (2000..2040u32).prop_map(RawId::Number), 1 => Just(RawId::Missing)];
    let handle = || (0..30).prop_map(|n| Handle(format!("dn{n}").into()));
    let origin = || Origin::Named("here".into());
    let user = (name(), id(), id(), handle(), any::<bool>(), 1..3usize).prop_map(
        move |(name, uid, gid, handle, inactive, copies)| {
            let handle = Some(handle);
            vec![
                RawUser {
                    uid,
                    gid,
                    handle,
                    inactive,
                    ..RawUser::new(origin(), name.into())
                };
                copies
            ]
        },
    );
    let member = prop_oneof![
        name().prop_map(|name| Member::Name(name.into())),
        handle().prop_map(Member::Handle)
    ];
    let group = (name(), id(), handle(), prop::collection::vec(member, 0..12)).prop_map(
        move |(name, gid, handle, members)| RawGroup {
            alternatives: Vec::new(),
            may_grant: true,
            stable_id: None,
            origin: origin(),
            handle: Some(handle),
            name,
            gid,
            members: members.into_iter().collect(),
        },
    );
    (
        prop::collection::vec(user, 0..10),
        prop::collection::vec(group, 0..8),
    )
        .prop_map(|(users, groups)| RawRecords {
            users: users.concat(),
            groups,
            ..RawRecords::default()
        })
}

fn cache(raw: RawRecords) -> Vec<u8> {
    let rules = sup_config::defaults(|root| Accounts::read(root, SourceDefaults::NONE)).unwrap();
    let local = &LocalAccounts::parse("a:x:2001:2001:::", "b:x:2002:");
    let admission = Admission {
        rules: &rules,
        local,
        is_published: &|_| false,
        now: 0,
    };
    let Admitted {
        directory,
        mut findings,
        ..
    } = admission.admit(raw, &mut Book::default()).unwrap();
    let node = Node {
        was_admitted_elsewhere: false,
        overrides: &[],
        sudo_group: None,
        is_unsafe_home: &|_| false,
        access: &Access::default(),
        rules: &rules,
        local,
        now: Moment::of_day(20_000).unwrap(),
    };
    node.view(&directory, &mut findings)
        .unwrap()
        .encode()
        .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn the_order_of_records_and_members_does_not_change_the_cache(raw in records(), seed: u64) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut shuffled = raw.clone();
        rng.shuffle(&mut shuffled.users);
        rng.shuffle(&mut shuffled.groups);
        for group in &mut shuffled.groups {
            let mut names = Vec::from_iter(group.members.names.iter());
            rng.shuffle(&mut names);
            group.members.names = names.into_iter().collect();
            rng.shuffle(&mut group.members.handles);
        }

        let expected = cache(raw);
        sup_cache::verify(&expected).unwrap();
        assert_eq!(cache(shuffled), expected);
    }
}

#[test]
fn differing_groups_with_one_handle_carry_nobody_but_stay_within_reach_of_a_denial() {
    let handle = |name: &str| Handle(name.into());
    let group = |name: &str, gid, member: &str| RawGroup {
        alternatives: Vec::new(),
        may_grant: true,
        stable_id: None,
        origin: Origin::Named(member.into()),
        handle: Some(handle(name)),
        name: name.into(),
        gid: RawId::Number(gid),
        members: [Member::Handle(handle(member))].into_iter().collect(),
    };
    let rules = sup_config::defaults(|root| Accounts::read(root, SourceDefaults::NONE)).unwrap();
    let admission = Admission {
        rules: &rules,
        local: &LocalAccounts::parse("", ""),
        is_published: &|_| false,
        now: 0,
    };
    for (second_member, carried) in [("ann", &[true][..]), ("bo", &[false, false])] {
        let raw = RawRecords {
            groups: vec![
                group("all", 3000, "x:y"),
                group("x:y", 3001, "ann"),
                group("x:y", 3001, second_member),
            ],
            ..RawRecords::default()
        };
        let admitted = admission.admit(raw, &mut Book::default()).unwrap();
        let groups = admitted.directory.groups;
        let nested = groups[0].subgroups.iter().map(|&it| &groups[it as usize]);
        assert_eq!(Vec::from_iter(nested.map(Group::carries)), carried);
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn candidates_can_take_the_place_of_the_records_in_memory() {
    assert!(size_of::<super::Candidate<super::check::UserDraft>>() <= size_of::<RawUser>());
}
