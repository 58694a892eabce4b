use proptest::prelude::*;
use sup_cache::{Grant, Record};
use sup_model::checked::{AbsolutePath, Password};
use sup_model::directory::{Directory, Group, GroupIdentity, Standing, User};
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::generation::Generation;
use sup_model::reason::Reason;

use super::*;
use crate::access::test_host::Host;
use crate::fixtures::{TODAY, day, directories, directory, group, seeded, user};

const ACCESS: &str = "[access]\nlogin = ['lab', 'staff']\nsudo = ['ops']";

/// The cache was made of `cached`, and the source now gives `read`.
fn assess(host: &Host, cached: &Directory, read: Option<&Directory>, name: &str) -> Obstacles {
    let generation = Generation::encode(&host.view(cached).0, cached).unwrap();
    let view = generation.open().unwrap();
    let is_called = |it: &str| it.eq_ignore_ascii_case(name);
    let mut users = view.cache.users().iter().map(Result::unwrap);
    let user = users.find(|it| is_called(str::from_utf8(it.name()).unwrap()));
    let served = user.map(|it| Served::read(&view, &it).unwrap());
    let next = read.map(|it| (it, host.view(it)));
    let decision = next
        .as_ref()
        .map(|(directory, (contents, findings))| Decision {
            directory,
            user_origins: &[],
            contents,
            findings,
            access: &host.access,
            cluster_access: None,
            rules: &host.rules,
            empty_login: None,
            is_admitted_elsewhere: true,
            is_certain: true,
        });
    let uid = served.as_ref().map(|it| it.uid);
    let uid = uid.or_else(|| decision.as_ref()?.uid_of(&is_called));
    obstacles(&Evidence {
        name,
        is_called: &is_called,
        record: None,
        served: Ok(served.as_ref()),
        overridden: &Overridden::of(uid, &is_called, view.cache.overrides().flatten(), None),
        decision: decision.as_ref(),
        renamed_to: None,
        has_left: false,
        host: &HostFacts::new(&|shell| (shell != "/bin/bash").then_some(ShellFault::Missing)),
        now: day(TODAY),
    })
}

fn of_ana(settings: &str, all: &Directory) -> Vec<Obstacle> {
    assess(&Host::new(settings), all, Some(all), "ana").present
}

fn with_ana(groups: impl Into<Vec<Group>>) -> Directory {
    directory([user("ana", 2000)], groups)
}

fn holding(name: &str, gid: u32, subgroups: &[u32]) -> Group {
    Group {
        subgroups: subgroups.into(),
        ..group(name, gid, &[])
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn there_is_an_obstacle_exactly_when_the_cache_keeps_somebody_out(cached in directories(), read in directories()) {
        let host = Host::new(&format!("{ACCESS}\ndeny = ['guests']\nothers = 'park'"));
        let is_in = |all, name| {
            let users = host.view(all).0.users;
            users.iter().any(|it| it.name == name && it.account.grant != Grant::Parked)
        };
        for name in ["a", "b", "c", "z"] {
            let is_served = is_in(&cached, name);
            prop_assert_eq!(assess(&host, &cached, None, name).stop(Stops::Login), !is_served);
            let found = assess(&host, &cached, Some(&read), name);
            prop_assert_eq!(found.stop(Stops::Login), !is_served);
            prop_assert_eq!(!found.coming.is_empty(), is_served && !is_in(&read, name));
            let is_behind = found.present.contains(&Obstacle::NotPublished(None));
            prop_assert_eq!(is_behind, !is_served && is_in(&read, name));
        }
    }
}

#[test]
fn no_group_is_advised_that_is_denied_or_gives_root_by_name_by_nesting_or_by_being_shared() {
    let both = "[access]\nlogin = ['lab', 'staff']\nadmin = ['lab']";
    let shared = format!("{ACCESS}\n[accounts]\nshare_local = ['docker']");
    let denied = format!("{ACCESS}\ndeny = ['Staff', 'docker']");
    for (settings, in_docker, in_ops, advised) in [
        (ACCESS, &[][..], &[][..], &["lab", "staff"][..]),
        (both, &[], &[], &["staff"]),
        (ACCESS, &[], &[1], &["staff"]),
        (&denied, &[1], &[], &[]),
        (&denied, &[], &[], &["lab"]),
        (ACCESS, &[3], &[], &["lab"]),
        (&shared, &[3], &[], &["lab"]),
        (&shared, &[3], &[1], &[]),
    ] {
        let all = with_ana([
            holding("docker", 3000, in_docker),
            group("lab", 3001, &[]),
            holding("ops", 3002, in_ops),
            group("staff", 3003, &[]),
        ]);
        let advised = Obstacle::NoGrant(advised.iter().map(|&it| it.into()).collect());
        assert_eq!(of_ana(settings, &all), [advised], "{settings}");
    }
}

#[test]
fn what_breaks_the_way_to_a_grant_is_named_and_no_other_group_is_advised() {
    let refused = |carries, members: &[u32]| Group {
        identity: GroupIdentity::Refused {
            name: "team".into(),
            gid: Some(2000),
            carries,
        },
        may_grant: false,
        ..group("team", 2000, members)
    };
    let causes = |all: &Directory| {
        let found = of_ana("[access]\nlogin = ['staff']", all);
        Vec::from_iter(found.iter().map(|it| format!("{}: {it}", it.cause())))
    };
    for team in [refused(false, &[0]), refused(true, &[])] {
        let mut all = with_ana([holding("staff", 3000, &[1]), team]);
        let finding = Finding::new(Kind::Group, "team", Problem::NameHeld);
        all.refused.reasons.push(Reason::of(&finding));
        let start =
            "group-on-the-way: they would have login through staff > team, but on the publisher,";
        assert_eq!(causes(&all), [format!("{start} {finding}")]);
    }
    let mut all = with_ana([holding("staff", 3000, &[1]), group("team", 3001, &[0])]);
    all.nesting_depth = Some(0);
    assert!(causes(&all)[0].starts_with("nested-too-deep"));
    all.groups[0].may_grant = false;
    assert!(causes(&all)[0].contains("grants nothing"));
}

#[test]
fn a_denial_is_the_only_word_on_grants() {
    let all = with_ana([holding("banned", 3000, &[1]), group("lab", 3001, &[0])]);
    let denied = |line| of_ana(&format!("{ACCESS}\n{line}"), &all);
    assert_eq!(denied("deny_users = ['Ana']"), [Obstacle::DeniedByName]);
    assert_eq!(
        denied("deny = ['banned']"),
        [Obstacle::DeniedByGroup("banned > lab".into())]
    );
}

#[test]
fn a_password_is_due_from_the_day_after_its_last() {
    let found = |changed, max| {
        let password = Password::new(
            "$6$salt$0123456789",
            [Some(changed), None, Some(max), None, None],
        );
        let ana = User {
            password: password.map(Box::new),
            ..user("ana", 2000)
        };
        of_ana("", &directory([ana], []))
    };
    assert_eq!(found(TODAY - 90, 90), []);
    assert_eq!(
        found(TODAY - 91, 90),
        [Obstacle::PasswordChangeDue { stops_keys: true }]
    );
}

#[test]
fn a_shell_that_keeps_somebody_out_is_not_called_missing() {
    let found = |shell| {
        let ana = User {
            shell: AbsolutePath::new(shell).unwrap(),
            ..user("ana", 2000)
        };
        of_ana("", &directory([ana], []))
    };
    assert_eq!(
        found("/bin/zsh"),
        [Obstacle::Shell("/bin/zsh".into(), ShellFault::Missing)]
    );
    assert_eq!(
        found("/no/nologin"),
        [Obstacle::BarringShell("/no/nologin".into())]
    );
}

#[test]
fn a_refusal_without_a_reason_and_a_rename_that_waits_are_both_told() {
    let mut all = with_ana([]);
    let renamed = directory([user("anna", 2000)], []);
    let found = assess(&Host::new(""), &all, Some(&renamed), "ana");
    assert_eq!(found.coming, [Obstacle::Renamed("anna".into())]);

    let expected = [Obstacle::Record(Told::without_reason(Kind::User, "ana"))];
    all.users[0].standing = Standing::Refused;
    assert_eq!(of_ana("", &all), expected);
    all.users.clear();
    all.refused.users.insert("ana".into());
    assert_eq!(of_ana("", &all), expected);
}
