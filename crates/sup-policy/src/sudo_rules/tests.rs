use std::collections::BTreeSet;

use sup_model::directory::Directory;
use sup_model::generation::Generation;
use sup_model::tables::sudo_rules::{Glossary, Meaning, Role, SudoRule};

use super::*;
use crate::access::test_host;
use crate::fixtures::{directory, group, user};
use crate::local_accounts::LocalAccounts;

fn rule(name: &str, users: &[&str], glossary: Option<Glossary>) -> SudoRule {
    let role = Role {
        users: users.iter().map(|&it| it.into()).collect(),
        hosts: vec!["ALL".into()],
        commands: vec![format!("/bin/{name}")],
        ..Role::default()
    };
    let name = name.into();
    SudoRule {
        name,
        role,
        glossary,
    }
}

fn written(people: &Directory, rows: &[SudoRule], host: &Host<'_>) -> Written {
    let generation = Generation::encode(&test_host::Host::new("").view(people).0, people).unwrap();
    let accounts = LocalAccounts::parse("own:x:1500:100\nshared:x:1501:100", "");
    let local = Local {
        accounts: &accounts,
        shared: &["shared".into()],
    };
    write(rows, &generation.open().unwrap().cache, local, host).unwrap()
}

#[test]
fn a_sources_rules_reach_no_other_sources_people_and_no_shared_account_that_is_shut_out() {
    let people = directory(
        [user("ad-bob", 3002), user("ann", 3001)],
        [group("ops", 4000, &[0, 1])],
    );
    let without = |stranger: &str| Glossary {
        strangers: [stranger.into()].into(),
        ..Glossary::default()
    };
    let mut second = without("ann");
    let bob = Meaning {
        name: Some("ad-bob".into()),
        may_grant: true,
        people: None,
    };
    second.names.insert("bob".into(), bob);
    let rows = [
        rule("a", &["ALL"], Some(without("ad-bob"))),
        rule("b", &["#3002", "ad-bob", "shared", "%ops"], None),
        rule("c", &["ALL"], Some(second)),
        rule("d", &["bob", "ann", "own"], None),
    ];
    let lines = written(&people, &rows, &Host::IDEAL).lines;
    let reach = lines.iter().map(|it| format!("{} {:?}", it.rule, it.uids));
    assert_eq!(
        Vec::from_iter(reach),
        ["a {1500, 3001}", "c {3002}", "d {3002}"]
    );
}

#[test]
fn long_lists_are_written_once_and_read_back() {
    let users = Vec::from_iter((10_000..21_000).map(|uid| user(&format!("u{uid}"), uid)));
    let rows = [
        rule("a", &["ALL"], Some(Glossary::default())),
        rule("b", &["ALL", "!u10007"], None),
    ];
    let text = written(&directory(users, []), &rows, &Host::IDEAL).text;
    assert_eq!(text.matches("#20999").count(), 1);
    assert!(text.lines().all(|it| it.split(',').count() <= 127));
    let rights = rights(&text);
    let apart = rights.iter().filter(|it| *it.1 != rights["#1500"]);
    assert_eq!(
        BTreeSet::from_iter(apart.map(|it| *it.0)),
        ["#10007"].into()
    );
    assert_eq!(rights.len(), 11_001);
}

#[test]
fn under_sudo_rs_a_grant_ends_early_and_a_denial_starts_early() {
    let mut timed = rule("a", &["ann"], Some(Glossary::default()));
    timed.role.commands.push("!/bin/b".into());
    (timed.role.not_before, timed.role.not_after) = (Some(Ok(5000)), Some(Ok(9000)));
    for (now, count) in [
        (4399, 0),
        (4400, 1),
        (5000, 2),
        (8400, 2),
        (8401, 1),
        (9000, 1),
        (9001, 0),
    ] {
        let host = Host {
            is_sudo_rs: true,
            now,
            ..Host::IDEAL
        };
        let lines = written(&directory([user("ann", 3001)], []), &[timed.clone()], &host).lines;
        assert_eq!(lines.len(), count, "{now}");
        assert!(lines.last().is_none_or(|it| it.text == "ALL = !/bin/b"));
    }
}
