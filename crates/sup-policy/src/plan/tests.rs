use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use sup_cache::{Contents, Grant};
use sup_model::checked::{AbsolutePath, Gecos, Gid, GroupName, NetgroupName, Triple, UserName};
use sup_model::directory::{Directory, GroupIdentity, Netgroup, Standing, User};
use sup_model::generation::Generation;

use super::{Change, Changes, Impact, Plan};
use crate::access::test_host::Host;
use crate::fixtures::{
    TODAY, day, directories, directory, group, key, members, password, seeded, user,
};

const ACCESS: &str = "[access]\nsudo = ['ops']\nadmin = ['leads']";
const NOTHING: [&[&str]; 3] = [&[]; 3];

fn plan_on(host: &Host, old: Option<&Directory>, new: &Directory) -> Plan {
    let encode = |it| Generation::encode(&host.view(it).0, it).unwrap();
    let (live, next) = (old.map(encode), encode(new));
    let live = live.as_ref().map(|it| it.open().unwrap());
    Plan::between(live.as_ref(), &next.open().unwrap(), &new.lineage).unwrap()
}

fn plan(old: &Directory, new: &Directory) -> Plan {
    plan_on(&Host::new(ACCESS), Some(old), new)
}

/// `a` and `b` are staff, and `a` has sudo.
fn site() -> Directory {
    directory(
        [user("a", 2001), user("b", 2002)],
        [
            group("leads", 3001, &[]),
            group("ops", 3002, &[0]),
            group("staff", 3003, &[0, 1]),
        ],
    )
}

fn plan_for(change: impl FnOnce(&mut Directory)) -> Plan {
    let mut new = site();
    change(&mut new);
    plan(&site(), &new)
}

/// Added, changed and removed.
fn names(changes: &Changes) -> [Vec<&str>; 3] {
    [&changes.added, &changes.changed, &changes.removed]
        .map(|list| list.iter().map(|it| it.name.as_str()).collect())
}

/// Lost and before: of active users, groups, memberships, keys and netgroups.
fn losses(it: &Impact) -> [(usize, usize); 5] {
    [
        it.active_users,
        it.groups,
        it.memberships,
        it.keys,
        it.netgroups,
    ]
    .map(|loss| (loss.lost, loss.before))
}

fn lost(impact: &Impact) -> [usize; 5] {
    losses(impact).map(|(lost, _)| lost)
}

/// Each name, whether they had sudo, and whether they are parked.
fn demotions(plan: &Plan) -> Vec<(&str, bool, bool)> {
    let all = plan.demotions.iter();
    all.map(|it| (&*it.name, it.had_sudo, it.is_parked))
        .collect()
}

#[test]
fn a_leaver_takes_their_key_and_memberships_along() {
    let plan = plan_for(|site| {
        site.users.pop();
        site.groups[2].members.pop();
    });
    assert_eq!(names(&plan.users), [&[][..], &[], &["b"]]);
    assert_eq!(names(&plan.groups), [&[][..], &["staff"], &[]]);
    assert!(plan.groups.changed[0].members_lost.iter().eq(["b"]));
    assert_eq!(
        losses(&plan.impact),
        [(1, 2), (0, 3), (1, 3), (1, 2), (0, 0)]
    );
    assert_eq!(demotions(&plan), [("b", false, false)]);
}

#[test]
fn parking_is_a_loss_and_removing_a_parked_user_is_none() {
    let mut parked = site();
    parked.users[0].standing = Standing::Inactive;
    let parking = plan(&site(), &parked);
    assert_eq!(names(&parking.users), [&[][..], &["a"], &[]]);
    assert_eq!(lost(&parking.impact), [1, 0, 2, 1, 0]);
    assert_eq!(demotions(&parking), [("a", true, true)]);

    let mut gone = directory([user("b", 2002)], site().groups);
    (gone.groups[1].members, gone.groups[2].members) = (vec![], vec![0]);
    let removal = plan(&parked, &gone);
    assert_eq!(names(&removal.users), [&[][..], &[], &["a"]]);
    assert_eq!(lost(&removal.impact), [0; 5]);
    assert_eq!(demotions(&removal), []);
}

#[test]
fn only_crossing_the_line_of_sudo_makes_or_demotes_a_sudoer() {
    let holding = |grant| {
        let holders = |level| if grant == level { &[0][..] } else { &[] };
        let leads = group("leads", 3001, holders("admin"));
        directory(
            [user("a", 2001)],
            [leads, group("ops", 3002, holders("sudo"))],
        )
    };
    for (from, to, sudoers, raised_to, is_demoted) in [
        ("login", "sudo", (0, 1), Some("sudo"), false),
        ("login", "admin", (0, 1), Some("admin"), false),
        ("sudo", "admin", (1, 0), Some("admin"), false),
        ("admin", "sudo", (1, 0), None, false),
        ("admin", "login", (1, 0), None, true),
        ("sudo", "login", (1, 0), None, true),
    ] {
        let plan = plan(&holding(from), &holding(to));
        let impact = &plan.impact;
        assert_eq!((impact.sudoers_before, impact.sudoers_added), sudoers);
        assert_eq!(plan.users.changed[0].raised_to, raised_to);
        assert_eq!(!plan.demotions.is_empty(), is_demoted, "{from} to {to}");
    }
}

#[test]
fn a_change_to_any_field_of_a_user_is_listed() {
    let changes: [fn(&mut User); 7] = [
        |it| it.gid = Gid::new(2500).unwrap(),
        |it| it.gecos = Gecos::clean("Lab".into()).0,
        |it| it.home = AbsolutePath::new("/srv/b").unwrap(),
        |it| it.shell = AbsolutePath::new("/bin/zsh").unwrap(),
        |it| it.expiry = Some(day(TODAY + 1)),
        |it| it.password = password("$6$salt$0123456789"),
        |it| it.keys.push(key("laptop")),
    ];
    for change in changes {
        let plan = plan_for(|site| change(&mut site.users[1]));
        assert_eq!(names(&plan.users), [&[][..], &["b"], &[]]);
        let details = &plan.users.changed[0].details;
        assert!(
            details.len() == 1 && !details[0].contains('$'),
            "{details:?}"
        );
        assert_eq!(lost(&plan.impact), [0; 5]);
    }
}

#[test]
fn a_replaced_key_is_one_lost_and_one_gained() {
    let plan = plan_for(|site| site.users[1].keys[0] = key("laptop"));
    assert_eq!(lost(&plan.impact), [0, 0, 0, 1, 0]);
    assert_eq!(plan.users.changed[0].keys_gained().len(), 1);
}

#[test]
fn a_name_on_a_new_uid_is_a_new_person_unless_the_ledger_renumbered_them() {
    for uid in [1999, 2999] {
        let mut new = site();
        new.users[0] = user("a", uid);
        let replaced = plan(&site(), &new);
        assert_eq!(names(&replaced.users), [&["a"][..], &[], &["a"]]);
        assert_eq!(demotions(&replaced), [("a", true, false)]);
        assert_eq!(replaced.demotions[0].uid, 2001);
        assert_eq!(replaced.impact.sudoers_added, 1);
        assert_eq!(losses(&replaced.impact)[2], (2, 3));
        assert_eq!(replaced.groups.changed[0].summary(), ["gains a", "loses a"]);

        new.lineage.renumbered = [(uid.min(2001), uid.max(2001))].into();
        let renumbered = plan(&site(), &new);
        assert_eq!(names(&renumbered.users), [&[][..], &["a"], &[]]);
        assert_eq!(demotions(&renumbered), []);
        assert_eq!(names(&renumbered.groups), NOTHING);
    }
}

#[test]
fn a_new_name_on_a_uid_is_a_rename_unless_the_uid_was_released() {
    let mut new = site();
    new.users[1] = user("c", 2002);
    let renamed = plan(&site(), &new);
    assert_eq!(names(&renamed.users), [&[][..], &["c"], &[]]);
    assert_eq!(renamed.users.changed[0].former_name.as_deref(), Some("b"));
    assert_eq!(names(&renamed.groups), NOTHING);

    new.lineage.released = [(2002, "b".into())].into();
    let replaced = plan(&site(), &new);
    assert_eq!(names(&replaced.users), [&["c"][..], &[], &["b"]]);
    assert_eq!(demotions(&replaced), [("b", false, false)]);
}

#[test]
fn swapped_names_do_not_hide_a_change_of_members() {
    let plan = plan_for(|site| site.users = vec![user("a", 2002), user("b", 2001)]);
    assert_eq!(names(&plan.groups), [&[][..], &["ops"], &[]]);
    assert_eq!(demotions(&plan), [("a", true, false)]);
    assert_eq!(plan.demotions[0].uid, 2001);
}

#[test]
fn a_group_is_known_by_its_name_or_else_by_its_gid() {
    for (name, gid, expected, memberships_lost) in [
        ("staff", 3999, [&[][..], &["staff"], &[]], 0),
        ("team", 3003, [&[], &["team"], &[]], 0),
        ("team", 3999, [&["team"], &[], &["staff"]], 2),
    ] {
        let plan = plan_for(|site| site.groups[2] = group(name, gid, &[0, 1]));
        assert_eq!(names(&plan.groups), expected);
        assert_eq!(plan.impact.groups.lost, expected[2].len());
        assert_eq!(plan.impact.memberships.lost, memberships_lost);
    }
}

#[test]
fn a_group_that_goes_is_lost_to_its_listed_and_its_primary_members() {
    let mut users = [user("a", 2001), user("b", 2002), user("c", 2003)];
    users[1].gid = Gid::new(3002).unwrap();
    let old = directory(users.clone(), [group("ops", 3002, &[0])]);
    let plan = plan(&old, &directory(users, []));
    let ops = || vec!["ops".to_owned()];
    assert_eq!(plan.lost_groups(), [("a", ops()), ("b", ops())].into());
}

#[test]
fn only_a_removed_netgroup_is_a_loss() {
    let with = |netgroups: [(&str, &str); 3]| Directory {
        netgroups: Vec::from(netgroups.map(|(name, triple)| Netgroup {
            name: NetgroupName::new(name).unwrap(),
            triples: vec![Triple::new(triple).unwrap()],
            netgroups: Vec::new(),
        })),
        ..site()
    };
    let plan = plan(
        &with([("changed", "(,a,)"), ("old", "(,a,)"), ("same", "(,a,)")]),
        &with([("changed", "(,b,)"), ("new", "(,a,)"), ("same", "(,a,)")]),
    );
    assert_eq!(names(&plan.netgroups), [["new"], ["changed"], ["old"]]);
    assert_eq!(losses(&plan.impact)[4], (1, 3));
}

#[test]
fn between_directories_a_primary_group_counts_and_a_parked_user_does_not() {
    type Edit = fn(&mut Directory);
    let cases: [(Edit, _); 5] = [
        (|it| it.users[1].standing = Standing::Left, [1, 0, 2, 1, 0]),
        (|it| it.users[0].expiry = Some(day(TODAY)), [1, 0, 3, 1, 0]),
        (|it| it.users[0].gid = it.users[1].gid, [0, 0, 1, 0, 0]),
        (|it| it.users[0].keys.clear(), [0, 0, 0, 1, 0]),
        (|it| it.groups.truncate(2), [0, 1, 2, 0, 0]),
    ];
    for (edit, expected) in cases {
        let mut new = site();
        edit(&mut new);
        let impact = Impact::between_directories(&site(), &new, day(TODAY));
        assert_eq!(lost(&impact), expected);
        assert_eq!(losses(&impact).map(|it| it.1), [2, 3, 5, 2, 0]);
    }
}

#[test]
fn a_cache_and_a_directory_count_the_same_lifted_bars() {
    type Edit = fn(&mut User);
    let cases: [(Edit, _); 5] = [
        (|it| it.expiry = Some(day(TODAY)), [1, 0, 0]),
        (|it| it.standing = Standing::Inactive, [1, 0, 0]),
        (|it| it.standing = Standing::Left, [1, 0, 0]),
        (|it| it.expiry = Some(day(TODAY + 1)), [0, 1, 0]),
        (
            |it| it.shell = AbsolutePath::new("/sbin/nologin").unwrap(),
            [0, 0, 1],
        ),
    ];
    let lifted = |it: Impact| [it.returns(), it.expiry_dates.lost, it.nologin_shells.lost];
    for (edit, expected) in cases {
        let mut barred = site();
        edit(&mut barred.users[1]);
        for (old, new, expected) in [(&barred, &site(), expected), (&site(), &barred, [0; 3])] {
            assert_eq!(lifted(plan(old, new).impact), expected);
            assert_eq!(
                lifted(Impact::between_directories(old, new, day(TODAY))),
                expected
            );
        }
    }
}

#[test]
fn a_member_of_a_shared_root_group_counts_as_a_sudoer() {
    let host = Host::new(&format!("{ACCESS}\n[accounts]\nshare_local = ['docker']"));
    let with = |members: &[u32]| {
        let mut site = site();
        site.groups.insert(0, group("docker", 3000, members));
        site
    };
    let mut by_primary_gid = with(&[]);
    by_primary_gid.users[1].gid = Gid::new(3000).unwrap();
    for (old, new, expected) in [
        (with(&[]), with(&[0]), (1, 0, 0)),
        (with(&[]), with(&[0, 1]), (1, 1, 1)),
        (with(&[]), by_primary_gid, (1, 1, 1)),
        (with(&[1]), with(&[0, 1]), (2, 0, 0)),
    ] {
        let it = plan_on(&host, Some(&old), &new).impact;
        assert_eq!(
            (
                it.sudoers_before,
                it.sudoers_added,
                it.sudoers_added_by_group
            ),
            expected
        );
    }
}

/// Users' uids, and groups' gids and sorted members.
type Listing = (BTreeMap<String, u32>, BTreeMap<String, (u32, Vec<String>)>);

fn listing(contents: &Contents<'_>) -> Listing {
    let groups = contents.groups.iter().map(|group| {
        let names = members(contents, group.name).unwrap().into_iter();
        (
            group.name.into(),
            (group.gid, names.map(Into::into).collect()),
        )
    });
    let users = contents.users.iter().map(|it| (it.name.into(), it.uid));
    (users.collect(), groups.collect())
}

fn name_before(change: &Change) -> &str {
    change.former_name.as_deref().unwrap_or(&change.name)
}

fn apply(plan: &Plan, (mut users, mut groups): Listing) -> Listing {
    for change in plan.users.removed.iter().chain(&plan.users.changed) {
        users.remove(name_before(change)).unwrap();
    }
    for change in plan.users.added.iter().chain(&plan.users.changed) {
        let replaced = users.insert(change.name.to_string(), change.id.unwrap());
        assert_eq!(replaced, None);
    }
    for member in groups.values_mut().flat_map(|(_, members)| members) {
        if let Some(change) = (plan.users.changed.iter()).find(|it| name_before(it) == member) {
            *member = change.name.to_string();
        }
    }
    for change in &plan.groups.removed {
        groups.remove(name_before(change)).unwrap();
    }
    let changed = plan.groups.changed.iter();
    let changed = Vec::from_iter(changed.map(|it| (it, groups.remove(name_before(it)).unwrap().1)));
    let added = plan.groups.added.iter().map(|it| (it, Vec::new()));
    for (change, mut members) in changed.into_iter().chain(added) {
        for name in change.members_lost.iter() {
            members.remove(members.iter().position(|it| it == name).unwrap());
        }
        members.extend(change.members_gained.iter().map(String::from));
        groups.insert(change.name.to_string(), (change.id.unwrap(), members));
    }
    groups.values_mut().for_each(|(_, members)| members.sort());
    (users, groups)
}

fn uids_with(grant: Grant, contents: &Contents<'_>) -> BTreeSet<u32> {
    let holders = contents.users.iter().filter(|it| it.account.grant >= grant);
    holders.map(|it| it.uid).collect()
}

fn keys<'a>(contents: &Contents<'a>) -> BTreeSet<&'a str> {
    let users = contents.users.iter();
    users.flat_map(|it| it.keys.clone()).collect()
}

/// The order of the names stays as it is.
fn with_other_names(site: &Directory) -> Directory {
    let mut renamed = directory(site.users.clone(), site.groups.clone());
    for user in &mut renamed.users {
        user.name = UserName::new(&format!("{}2", user.name.as_str()), false).unwrap();
    }
    for group in &mut renamed.groups {
        if let GroupIdentity::Posix { name, .. } = &mut group.identity {
            *name = GroupName::new(&format!("{}2", name.as_str()), false).unwrap();
        }
    }
    renamed
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_plan_from_a_cache_to_itself_is_empty(site in directories()) {
        let plan = plan(&site, &site);
        prop_assert_eq!([names(&plan.users), names(&plan.groups)], [NOTHING; 2]);
        prop_assert_eq!((lost(&plan.impact), plan.impact.sudoers_added), ([0; 5], 0));
        let sudoers = uids_with(Grant::Sudo, &Host::new(ACCESS).view(&site).0);
        prop_assert_eq!(plan.impact.sudoers_before, sudoers.len());
        prop_assert_eq!(demotions(&plan), []);
    }

    #[test]
    fn applying_a_plan_gives_the_next_names_ids_and_members(
        old in prop::option::weighted(0.9, directories()),
        new in directories(),
    ) {
        let host = Host::new(ACCESS);
        let before = old.as_ref().map(|it| listing(&host.view(it).0)).unwrap_or_default();
        let plan = plan_on(&host, old.as_ref(), &new);
        prop_assert_eq!(apply(&plan, before), listing(&host.view(&new).0));
    }

    #[test]
    fn the_impact_and_the_demotions_follow_uids_whatever_the_names(
        old in directories(),
        new in directories(),
    ) {
        let (host, plan) = (Host::new(ACCESS), plan(&old, &new));
        let (old, new) = (host.view(&old).0, host.view(&new).0);
        let [active, sudoers] = [Grant::Login, Grant::Sudo].map(|it| uids_with(it, &old));
        let locked_out = &active - &uids_with(Grant::Login, &new);
        let new_sudoers = uids_with(Grant::Sudo, &new);
        let memberships = old.groups.iter().map(|it| it.members.len()).sum();

        let [users, groups, members, keys_lost, _] = losses(&plan.impact);
        prop_assert_eq!(users, (locked_out.len(), active.len()));
        prop_assert_eq!((groups.1, members.1), (old.groups.len(), memberships));
        prop_assert_eq!(keys_lost, ((&keys(&old) - &keys(&new)).len(), keys(&old).len()));
        prop_assert_eq!(plan.impact.sudoers_before, sudoers.len());
        prop_assert_eq!(plan.impact.sudoers_added, (&new_sudoers - &sudoers).len());
        let demoted = BTreeSet::from_iter(plan.demotions.iter().map(|it| it.uid));
        prop_assert_eq!(demoted, &locked_out | &(&sudoers - &new_sudoers));
    }

    #[test]
    fn a_rename_is_no_loss(old in directories()) {
        let new = with_other_names(&old);
        let plan = plan_on(&Host::new(""), Some(&old), &new);
        prop_assert_eq!(plan.users.changed.len(), old.users.len());
        prop_assert_eq!(demotions(&plan), []);
        prop_assert_eq!(lost(&plan.impact), [0; 5]);
        prop_assert_eq!(lost(&Impact::between_directories(&old, &new, day(TODAY))), [0; 5]);
    }
}

/// How many of `before` there are, and how many of them `after` lacks.
fn counted<T: PartialEq>([before, after]: [Vec<T>; 2]) -> (usize, usize) {
    let lost = before.iter().filter(|it| !after.contains(it));
    (before.len(), lost.count())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn between_directories_every_pair_and_key_is_counted(old in directories(), new in directories()) {
        let is_active = |it: &&sup_model::directory::User| !it.is_parked_at(day(TODAY));
        let is_label = |name: &str| {
            (old.groups.iter()).any(|it| it.identity.name() == name && it.identity.gid().is_none())
        };
        let key = |it: &sup_model::directory::Group| {
            let name = it.identity.name();
            it.identity.gid().filter(|_| !is_label(name)).ok_or(name.to_owned())
        };
        let memberships = [&old, &new].map(|all| {
            let mut pairs = Vec::from_iter(all.users.iter().filter(is_active).map(|it| (Ok(it.gid), it.uid)));
            for group in &all.groups {
                let members = group.members.iter().map(|&it| &all.users[it as usize]);
                pairs.extend(members.filter(is_active).map(|it| (key(group), it.uid)));
            }
            pairs
        });
        let keys = [&old, &new].map(|all| Vec::from_iter(all.users.iter().filter(is_active).flat_map(|it| &it.keys)));
        let groups = [&old, &new].map(|all| Vec::from_iter(all.groups.iter().map(key)));
        let impact = Impact::between_directories(&old, &new, day(TODAY));
        prop_assert_eq!(
            [impact.memberships, impact.keys, impact.groups].map(|it| (it.before, it.lost)),
            [counted(memberships), counted(keys), counted(groups)]
        );
    }
}
