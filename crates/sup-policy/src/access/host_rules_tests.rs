use std::collections::BTreeSet;

use sup_io::quota::Quota;
use sup_model::checked::Uid;
use sup_model::encoding::{decode, encode_with};
use sup_model::tables::host_rules::{Governed, HostRule, Members, Realm, Rule, Selection};

use super::test_host::Host;
use super::*;
use crate::fixtures::{TODAY, day, directory, group, user};

const HOSTS: &str = "a.x b.x c.x twin.x twin.y";

fn set<T: TryFrom<String> + Ord>(names: &str) -> BTreeSet<T> {
    let names = names.split_whitespace();
    names.flat_map(|it| T::try_from(it.into())).collect()
}

fn realm(name: &str, governs: Governed) -> HostRule {
    let (name, hosts) = (name.into(), set(HOSTS));
    HostRule::Realm(Realm {
        name,
        governs,
        hosts,
    })
}

/// Such as `+ann %ops @ a.x`, with `*` for all.
fn rule(text: &str) -> HostRule {
    let (people, hosts) = text[1..].split_once(" @ ").unwrap();
    let (users, groups) = people.split_once('%').unwrap_or((people, ""));
    let (users, groups) = (set(users), set(groups));
    HostRule::Rule(Rule {
        name: text.into(),
        allows: text.starts_with('+'),
        people: match people {
            "*" => Selection::All,
            _ => Selection::Only(Members { users, groups }),
        },
        hosts: match hosts {
            "*" => Selection::All,
            _ => Selection::Only(set(hosts)),
        },
    })
}

fn site_with(rows: &[HostRule]) -> Directory {
    let users = [
        user("ann", 2000),
        user("bo", 2001),
        user("cy", 2002),
        user("guest", 2003),
    ];
    let mut site = directory(users, [group("ops", 3000, &[1, 3])]);
    site.tables.set(rows).unwrap();
    site
}

/// The guest is of another source.
fn site(rules: &[&str]) -> Directory {
    let realm = realm("ipa", Governed::AllBut(set("guest")));
    site_with(&Vec::from_iter(
        [realm].into_iter().chain(rules.iter().map(|it| rule(it))),
    ))
}

fn logins(site: &Directory, access: &str) -> String {
    let host = Host::new(&format!("[access]\n{access}"));
    let users = host.view(site).0.users.into_iter();
    let names = users.filter_map(|it| match it.account.grant {
        Grant::Parked => None,
        Grant::Login => Some(it.name.to_owned()),
        _ => Some(it.name.to_uppercase()),
    });
    Vec::from_iter(names).join(" ")
}

#[test]
fn a_host_is_known_by_its_whole_name_or_by_a_short_one_that_is_only_its_own() {
    let site = site(&["+ann @ *", "+bo @ a.x twin.x", "+cy @ *", "-cy @ b.x"]);
    for (name, expected) in [
        ("a.x", "ann bo cy guest"),
        ("A.X.", "ann bo cy guest"),
        ("a", "ann bo cy guest"),
        ("b", "ann guest"),
        ("twin.y", "ann cy guest"),
        ("twin", "ann guest"),
        ("a.y", "ann guest"),
        ("stranger", "ann guest"),
    ] {
        assert_eq!(
            logins(&site, &format!("host_name = '{name}'")),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_grant_needs_both_a_rule_and_the_lists() {
    let site = site(&["+ann cy @ a.x"]);
    for (access, expected) in [
        ("sudo = ['ops']", "ann cy GUEST"),
        ("admin = ['ops']\nlogin_users = ['bo', 'cy']", "cy GUEST"),
        (
            "sudo_users = ['ann', 'bo']\ndeny_users = ['cy']",
            "ANN guest",
        ),
        ("login = ['ops']", "guest"),
        ("host_rules = false", "ann bo cy guest"),
    ] {
        assert_eq!(
            logins(&site, &format!("host_name = 'a'\n{access}")),
            expected,
            "{access}"
        );
    }
}

#[test]
fn one_sources_rules_neither_admit_nor_bar_anothers_users() {
    let site = site_with(&[
        realm("first", Governed::Only(set("ann bo"))),
        rule("+%ops @ *"),
        rule("-cy @ *"),
        realm("second", Governed::Only(set("guest"))),
        rule("+ann @ *"),
    ]);
    assert_eq!(logins(&site, "host_name = 'a'"), "bo cy");
}

#[test]
fn the_cluster_has_whoever_may_log_in_on_some_host() {
    let site = site(&["+ann bo @ a.x", "-bo @ a.x", "+cy @ "]);
    assert_eq!(
        Access::of_defaults("").unwrap().whereabouts.barred(&site),
        [1, 2]
    );
}

#[test]
fn a_reader_that_knows_no_host_rules_lets_in_only_those_who_may_go_everywhere() {
    let site = site(&["+ann cy @ *", "+bo @ a.x", "-cy @ b.x"]);
    let stand_in = Access::default().stand_in(&site, "").unwrap().unwrap();
    let plain = encode_with(&stand_in, &site, "").unwrap();
    assert_eq!(decode(&plain, Quota::AMPLE).unwrap().directory, site);
    // An addition that is cut is skipped.
    let old = decode(&plain[..plain.len() - 1], Quota::AMPLE)
        .unwrap()
        .directory;
    let active = old
        .users
        .iter()
        .filter(|it| it.standing == Standing::Active);
    assert!(active.map(|it| it.name.as_str()).eq(["ann", "guest"]));

    let without_rules = encode_with(&stand_in, &site_with(&[]), "").unwrap();
    assert!(decode(&without_rules, Quota::AMPLE).is_err());
}

#[test]
fn a_loss_is_grave_if_it_is_half_of_what_one_rule_gave() {
    use HostLoss::{MostHosts, Nothing, SomeHosts};
    let of_ann = |old: &Directory, new: &[&str]| {
        let losses = host_losses(old, &site(new), day(TODAY));
        losses.get(&Uid::new(2000).unwrap()).copied()
    };
    let old = site(&["+ann @ a.x b.x c.x", "+ann @ twin.x"]);
    for (new, loss) in [
        (&["+* @ *"][..], Nothing),
        (&["+ann @ a.x b.x twin.x"], SomeHosts),
        (&["+ann @ a.x b.x c.x"], MostHosts),
        (&["+* @ *", "-ann @ a.x b.x"], MostHosts),
        (&[], MostHosts),
    ] {
        assert_eq!(of_ann(&old, new), Some(loss), "{new:?}");
    }
    assert_eq!(of_ann(&site(&[]), &[]), None);
    assert_eq!(of_ann(&site_with(&[]), &[]), Some(MostHosts));
    assert_eq!(of_ann(&site_with(&[]), &["+ann @ a.x"]), Some(SomeHosts));
}
