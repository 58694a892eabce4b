//! The rules are those of docs/reference/rules.md.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use sup_cache::{Account, Contents, Grant};
use sup_model::checked::{Gid, GroupName};
use sup_model::directory::{Directory, Group, Standing, User};
use sup_model::findings::Finding;

use super::test_host::Host;
use super::{Denial, SudoGroup};
use crate::fixtures::{
    GROUP_NAMES, TODAY, day, directories, directory, group, group_without_gid, members, password,
    seeded, user,
};
use crate::local_accounts::LocalAccounts;

const HASH: &str = "$6$salt$0123456789";

fn grants<'a>(contents: &Contents<'a>) -> Vec<(&'a str, Grant)> {
    let users = contents.users.iter();
    users.map(|it| (it.name, it.account.grant)).collect()
}

fn causes(findings: &[Finding]) -> Vec<(&str, &'static str)> {
    let findings = findings.iter();
    findings.map(|it| (&*it.name, it.problem.cause())).collect()
}

fn with_gid(gid: u32, user: User) -> User {
    let gid = Gid::new(gid).unwrap();
    User { gid, ..user }
}

fn containing(subgroups: &[u32], group: Group) -> Group {
    let subgroups = subgroups.into();
    Group { subgroups, ..group }
}

fn with_local_accounts(toml: &str) -> Host {
    let passwd = "root:x:0:0::/root:/bin/sh\ndeploy:x:1500:1500:Deploy:/srv/deploy:/bin/sh";
    Host {
        local: LocalAccounts::parse(passwd, "root:x:0:\ndeploy:x:1500:\nbackup:x:1600:"),
        ..Host::new(toml)
    }
}

#[test]
fn a_user_has_the_highest_grant_of_any_of_their_groups() {
    use Grant::{Admin, Login, Parked, Sudo};
    let users = [("a", 2001), ("b", 2002), ("c", 2003), ("d", 2004)];
    let site = directory(
        users.map(|(name, uid)| user(name, uid)),
        [
            group("leads", 3001, &[0]),
            group("ops", 3002, &[0, 1]),
            group("staff", 3003, &[0, 2]),
        ],
    );
    let everyone = [("a", Login), ("b", Login), ("c", Login), ("d", Login)];
    for (access, expected) in [
        ("", &everyone[..]),
        ("login = true", &everyone),
        ("login = []", &[]),
        ("login = ['STAFF']", &[("a", Login), ("c", Login)]),
        ("login = []\nsudo = ['ops']", &[("a", Sudo), ("b", Sudo)]),
        (
            "admin = ['leads']\nsudo = ['ops']\nlogin = ['staff']",
            &[("a", Admin), ("b", Sudo), ("c", Login)],
        ),
        (
            "login = ['leads']\nothers = 'park'",
            &[("a", Login), ("b", Parked), ("c", Parked), ("d", Parked)],
        ),
        ("login_users = []", &everyone),
        ("login_users = ['D', 'd']", &[("d", Login)]),
        ("login_users = ['d']\nlogin = true", &everyone),
        (
            "admin = ['leads']\nlogin_users = ['a', 'b']\nsudo_users = ['a', 'd']",
            &[("a", Admin), ("b", Login), ("d", Sudo)],
        ),
        ("deny = ['OPS']\ndeny_users = ['D']", &[("c", Login)]),
        (
            "admin = ['leads']\nsudo_users = ['b']\ndeny = ['ops']\nothers = 'park'",
            &[("a", Parked), ("b", Parked), ("c", Login), ("d", Login)],
        ),
    ] {
        let host = Host::new(&format!("[access]\n{access}"));
        let (contents, findings) = host.view(&site);
        assert_eq!(grants(&contents), expected, "{access}");
        assert_eq!(findings, []);
    }
}

#[test]
fn nested_and_primary_members_count_through_cycles_and_groups_without_a_gid() {
    let site = directory(
        [
            user("nested", 2001),
            user("outsider", 2002),
            with_gid(3001, user("primary", 2003)),
        ],
        [
            containing(&[1], group_without_gid("All Teams", &[])),
            containing(&[2], group("lab", 3001, &[0])),
            containing(&[0], group("staff", 3002, &[])),
        ],
    );
    let host = Host::new("access.login = ['staff']");
    let (contents, _) = host.view(&site);
    let expected = [("nested", Grant::Login), ("primary", Grant::Login)];
    assert_eq!(grants(&contents), expected);
    assert_eq!(members(&contents, "staff").unwrap(), ["nested"]);
    assert_eq!(members(&contents, "All Teams"), None);
}

#[test]
fn a_missing_or_refused_group_grants_nothing_and_a_privileged_one_passes_nobody_on() {
    let site = directory(
        [user("a", 2001), with_gid(3001, user("b", 2002))],
        [
            group("backup", 3001, &[0]),
            Group {
                may_grant: false,
                ..group("self-made", 3002, &[0])
            },
            containing(&[3], group("staff", 3003, &[])),
            group("wheel", 3001, &[0]),
        ],
    );
    for (name, warns) in [
        ("missing", true),
        ("backup", true),
        ("self-made", true),
        ("staff", false),
    ] {
        let host = with_local_accounts(&format!("[access]\nlogin = []\nsudo = ['{name}']"));
        let (contents, findings) = host.view(&site);
        assert_eq!(grants(&contents), [], "{name}");
        assert_eq!(causes(&findings).contains(&(name, "grants-nothing")), warns);
    }
}

#[test]
fn a_denial_holds_through_groups_that_could_grant_nothing() {
    let site = directory(
        [
            user("a", 2001),
            with_gid(3001, user("b", 2002)),
            user("c", 2003),
            user("d", 2004),
        ],
        [
            group("backup", 3001, &[0]),
            Group {
                may_grant: false,
                ..containing(&[0], group_without_gid("Barred People", &[2]))
            },
        ],
    );
    let host = with_local_accounts("access = { deny = ['barred people'], deny_users = ['c'] }");
    assert_eq!(grants(&host.view(&site).0), [("d", Grant::Login)]);
    let nested = || Some(Denial::ByGroup(vec![1, 0]));
    assert_eq!(
        Vec::from_iter(site.users.iter().map(|it| host.access.denial(&site, it))),
        [nested(), nested(), Some(Denial::ByName), None]
    );
}

#[test]
fn anybody_may_be_in_a_denied_group_that_cannot_be_read() {
    let mut site = directory([user("a", 2001)], []);
    site.refused.groups.insert("barred".into());
    let host = Host::new("access.deny = ['Barred']");
    let (contents, findings) = host.view(&site);
    assert_eq!(grants(&contents), []);
    assert_eq!(causes(&findings), [("Barred", "denies-everybody")]);
}

#[test]
fn a_name_that_matches_nobody_is_warned_of_and_lets_nobody_in() {
    let site = directory([user("a", 2001)], [group("g", 3001, &[0])]);
    let host = Host::new("access = { login_users = ['g'], deny = ['a'], deny_users = ['a, b'] }");
    let (contents, findings) = host.view(&site);
    assert_eq!(grants(&contents), []);
    let expected = [
        ("g", "grants-nothing"),
        ("a, b", "denies-nobody"),
        ("a", "denies-nobody"),
    ];
    assert_eq!(causes(&findings), expected);
}

#[test]
fn a_group_that_clashes_with_a_local_one_passes_its_members_on() {
    let site = directory(
        [user("a", 2001)],
        [
            group("backup", 3001, &[0]),
            containing(&[0], group("staff", 3003, &[])),
        ],
    );
    let host = with_local_accounts("access.login = ['staff']");
    let (contents, _) = host.view(&site);
    assert_eq!(grants(&contents), [("a", Grant::Login)]);
    assert_eq!(members(&contents, "staff").unwrap(), ["a"]);
    assert_eq!(members(&contents, "backup"), None);
}

#[test]
fn a_user_is_active_parked_or_absent() {
    use Standing::{Active, Inactive, Left, Refused};
    let (sudo, parked) = (Some(Grant::Sudo), Some(Grant::Parked));
    for (standing, expiry, ops, expected) in [
        (Active, None, &[0][..], sudo),
        (Active, Some(TODAY + 1), &[0], sudo),
        (Active, Some(TODAY), &[0], parked),
        (Inactive, None, &[0], parked),
        (Refused, None, &[0], parked),
        (Left, None, &[], parked),
        (Active, None, &[], None),
        (Inactive, None, &[], None),
    ] {
        let person = User {
            standing,
            expiry: expiry.map(day),
            ..user("a", 2001)
        };
        let site = directory([person], [group("ops", 3001, ops)]);
        let host = Host::new("[access]\nlogin = []\nsudo = ['ops']");
        let grant = host.view(&site).0.users.first().map(|it| it.account.grant);
        assert_eq!(grant, expected, "{standing:?}, {expiry:?}, {ops:?}");
    }
}

#[test]
fn a_user_who_clashes_with_a_local_account_is_refused_with_their_memberships() {
    for (intruder, cause) in [
        (user("deploy", 2001), "local-name"),
        (user("Deploy", 2001), "local-name"),
        (user("root", 2001), "local-name"),
        (with_gid(2001, user("a", 1500)), "local-uid"),
        (with_gid(1600, user("a", 2001)), "local-gid"),
    ] {
        let site = directory([intruder], [group("staff", 3001, &[0])]);
        let host = with_local_accounts("");
        let (contents, findings) = host.view(&site);
        assert_eq!(causes(&findings), [(site.users[0].name.as_str(), cause)]);
        assert_eq!(grants(&contents), []);
        assert_eq!(members(&contents, "staff"), Some(Vec::new()));
    }
}

#[test]
fn a_group_that_clashes_with_a_local_or_a_privileged_one_is_refused() {
    let privileged = ["root", "sudo", "Wheel", "admin", "docker", "lxd"];
    let privileged = privileged.map(|name| (name, 3001, "privileged-name"));
    let local = [
        ("backup", 3001, "local-name"),
        ("BACKUP", 3001, "local-name"),
        ("backup", 1600, "local-name"),
        ("lab", 1600, "local-gid"),
    ];
    for (name, gid, cause) in local.into_iter().chain(privileged) {
        let site = directory([user("a", 2001)], [group(name, gid, &[0])]);
        let host = with_local_accounts("");
        let (contents, findings) = host.view(&site);
        assert_eq!(causes(&findings), [(name, cause)]);
        assert_eq!(contents.groups, []);
    }
}

#[test]
fn allow_gids_lets_the_source_use_a_local_gid() {
    let site = directory(
        [with_gid(1600, user("a", 2001))],
        [group("backup", 1600, &[0])],
    );
    let host = with_local_accounts("accounts.allow_gids = [1600]");
    let (contents, findings) = host.view(&site);
    assert_eq!(findings, []);
    assert_eq!(members(&contents, "backup").unwrap(), ["a"]);
}

#[test]
fn a_shared_account_gets_no_keys_from_a_record_whose_shell_keeps_it_out() {
    let deploy = User {
        shell: sup_model::checked::AbsolutePath::new("/bin/false").unwrap(),
        ..user("deploy", 2001)
    };
    let site = directory([deploy], []);
    for (setting, keys) in [("", 0), ("accounts.shell = '/bin/false'", 1)] {
        let host = with_local_accounts(&format!("accounts.share_local = ['deploy']\n{setting}"));
        assert_eq!(host.view(&site).0.users[0].keys.len(), keys, "{setting}");
    }
}

#[test]
fn a_group_whose_name_a_user_chose_adds_nobody_to_a_shared_one() {
    let mut site = directory([user("a", 2001)], [group("backup", 3001, &[0])]);
    site.groups[0].may_grant = false;
    let host = with_local_accounts("accounts.share_local = ['backup']");
    assert_eq!(members(&host.view(&site).0, "backup"), None);
}

#[test]
fn a_shared_account_gains_keys_and_members_keeps_its_ids_and_is_never_parked() {
    let deploy = User {
        password: password(HASH),
        ..user("deploy", 2001)
    };
    let mut site = directory([deploy, user("root", 2002)], [group("backup", 3001, &[0])]);
    let host = with_local_accounts("accounts.share_local = ['deploy', 'backup', 'root']");
    let (contents, findings) = host.view(&site);
    assert_eq!(
        causes(&findings),
        [("backup", "shared-local-gid"), ("root", "not-shareable")]
    );
    let [deploy] = &contents.users[..] else {
        panic!("{:?}", contents.users);
    };
    assert_eq!((deploy.uid, deploy.gid), (1500, 1500));
    assert_eq!((deploy.home, deploy.shell), ("/srv/deploy", "/bin/sh"));
    assert_eq!(deploy.keys, [site.users[0].keys[0].as_str()]);
    assert_eq!(contents.passwords, []);
    assert_eq!(contents.groups[0].gid, 1600);
    assert_eq!(members(&contents, "backup").unwrap(), ["deploy"]);

    site.users[0].standing = Standing::Inactive;
    assert_eq!(grants(&host.view(&site).0), []);
}

#[test]
fn only_the_grant_leads_into_the_sudo_group() {
    let site = directory(
        [
            user("a", 2001),
            user("b", 2002),
            with_gid(4000, user("c", 2003)),
            user("d", 2004),
        ],
        [
            group("Sudoers", 3001, &[1]),
            group("lab", 4000, &[1]),
            group("leads", 3002, &[3]),
            group("ops", 3003, &[0]),
        ],
    );
    let mut host = Host::new("[access]\nsudo = ['ops']\nadmin = ['leads']");
    host.sudo_group = Some(SudoGroup {
        name: GroupName::new("sudoers", false).unwrap(),
        gid: Gid::new(4000).unwrap(),
    });
    let (contents, findings) = host.view(&site);
    assert_eq!(members(&contents, "sudoers").unwrap(), ["a", "d"]);
    let refused = ["Sudoers", "lab", "c"].map(|name| (name, "sudo-group"));
    assert_eq!(causes(&findings), refused);

    host.local = LocalAccounts::parse("", "sudoers:x:4001:");
    let (contents, findings) = host.view(&site);
    assert_eq!(members(&contents, "sudoers"), None);
    assert!(causes(&findings).contains(&("sudoers", "sudo-group-clash")));
}

#[test]
fn a_personal_group_gives_way_to_a_local_or_a_privileged_one() {
    let users = [("a", 2001), ("backup", 2002), ("wheel", 2003)].map(|(name, uid)| User {
        has_personal_group: true,
        ..user(name, uid)
    });
    let (site, host) = (directory(users, []), with_local_accounts(""));
    let (contents, _) = host.view(&site);
    let groups = Vec::from_iter(contents.groups.iter().map(|it| (it.name, it.gid)));
    assert_eq!((contents.users.len(), groups), (3, vec![("a", 2001)]));
}

#[test]
fn a_node_applies_its_own_rules_to_a_snapshot() {
    let site = directory(
        [
            user("42", 5001),
            with_gid(5000, user("a", 4999)),
            with_gid(4999, user("b", 5002)),
            user("c", 5000),
        ],
        [],
    );
    let mut host = Host::new("accounts.min_id = 5000");
    host.follows_snapshots = true;
    let (contents, findings) = host.view(&site);
    assert_eq!(grants(&contents), [("c", Grant::Login)]);
    let expected = [
        ("42", "numeric-name"),
        ("a", "uid-below-min-id"),
        ("b", "gid-below-min-id"),
    ];
    assert_eq!(causes(&findings), expected);
}

#[test]
fn an_unsafe_home_is_replaced_and_the_user_stays() {
    let site = directory([user("a", 2001), user("b", 2002)], []);
    let mut host = Host::new("");
    host.is_unsafe_home = |home| home == "/home/2001";
    let (contents, findings) = host.view(&site);
    let homes = Vec::from_iter(contents.users.iter().map(|it| it.home));
    assert_eq!(homes, ["/", "/home/2002"]);
    assert_eq!(causes(&findings), [("a", "unsafe-home")]);
}

#[test]
fn who_only_resolves_has_their_shell_and_groups_but_none_that_gives_root() {
    let with = |standing, user| User { standing, ..user };
    let site = directory(
        [
            user("admin", 2001),
            user("denied", 2002),
            user("deploy", 2003),
            with(Standing::Inactive, user("disabled", 2004)),
            User {
                expiry: Some(day(TODAY)),
                ..user("expired", 2005)
            },
            User {
                password: password(HASH),
                ..user("other", 2006)
            },
            with(Standing::Refused, user("refused", 2007)),
        ],
        [
            group("lab", 3001, &[0, 1, 2, 3, 4, 5, 6]),
            group("libvirt", 3002, &[0, 5]),
        ],
    );
    let host = with_local_accounts(
        "accounts.share_local = ['deploy']\n[access]\nsudo_users = ['admin', 'denied']\n\
         login = []\ndeny_users = ['denied']\nothers = 'resolve'",
    );
    let (contents, _) = host.view(&site);
    let whole = ["admin", "denied", "other"];
    assert_eq!(members(&contents, "lab").unwrap(), whole);
    assert_eq!(members(&contents, "libvirt").unwrap(), ["admin"]);
    assert!(contents.passwords.is_empty());
    for entry in &contents.users[1..] {
        assert_eq!((entry.account, entry.keys.len()), (Account::PARKED, 0));
        assert_eq!(
            entry.shell != super::NOLOGIN,
            whole.contains(&entry.name),
            "{}",
            entry.name
        );
    }
}

/// `[access]`, on a host whose local group `lab` makes it refuse the source's.
#[derive(Clone, Debug)]
struct Policy {
    /// Those of login, sudo and admin.
    groups: [Vec<&'static str>; 3],
    parks_others: bool,
}

fn policies() -> impl Strategy<Value = Policy> {
    let groups = |most| subsequence(GROUP_NAMES.to_vec(), 0..=most);
    ([groups(3), groups(1), groups(1)], any::<bool>()).prop_map(|(groups, parks_others)| Policy {
        groups,
        parks_others,
    })
}

impl Policy {
    fn host(&self) -> Host {
        let [login, sudo, admin] = &self.groups;
        let others = if self.parks_others { "park" } else { "absent" };
        Host {
            local: LocalAccounts::parse("", "lab:x:900:"),
            ..Host::new(&format!(
                "[access]\nlogin = {login:?}\nsudo = {sudo:?}\nadmin = {admin:?}\nothers = {others:?}"
            ))
        }
    }

    /// Of those who can log in.
    fn grants(&self, site: &Directory) -> BTreeMap<String, Grant> {
        let host = self.host();
        let all = grants(&host.view(site).0).into_iter();
        let active = all.filter(|(_, grant)| *grant != Grant::Parked);
        active.map(|(name, grant)| (name.into(), grant)).collect()
    }
}

/// Tries every way down, and ends a cycle by its length.
fn is_within(site: &Directory, group: &Group, place: u32, depth: usize) -> bool {
    let gid = group.identity.gid();
    let is_refused = depth == 0 && group.identity.name() == "lab" && gid.is_some();
    let mut subgroups = group.subgroups.iter().map(|&it| &site.groups[it as usize]);
    !is_refused
        && depth < site.groups.len()
        && (group.members.contains(&place)
            || gid == Some(site.users[place as usize].gid)
            || subgroups.any(|it| is_within(site, it, place, depth + 1)))
}

fn take_one<T>(list: &mut Vec<T>, which: Index) {
    if !list.is_empty() {
        list.remove(which.index(list.len()));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn grants_agree_with_a_plain_search_of_the_groups(site in directories(), policy in policies()) {
        let mut expected = BTreeMap::new();
        for (names, grant) in policy.groups.iter().zip([Grant::Login, Grant::Sudo, Grant::Admin]) {
            for group in site.groups.iter().filter(|it| names.contains(&it.identity.name())) {
                for (user, place) in site.users.iter().zip(0..) {
                    let is_expired = user.expiry.is_some_and(|it| it <= day(TODAY));
                    let is_active = user.standing == Standing::Active && !is_expired;
                    if is_active && is_within(&site, group, place, 0) {
                        expected.insert(user.name.as_str().to_owned(), grant);
                    }
                }
            }
        }
        prop_assert_eq!(policy.grants(&site), expected);
    }

    #[test]
    fn taking_a_grant_or_a_membership_away_gives_nobody_more(
        mut site in directories(),
        mut policy in policies(),
        (what, list, item) in (0..3, any::<Index>(), any::<Index>()),
    ) {
        let before = policy.grants(&site);
        match what {
            0 => take_one(list.get_mut(&mut policy.groups), item),
            1 => take_one(&mut list.get_mut(&mut site.groups).members, item),
            _ => take_one(&mut list.get_mut(&mut site.groups).subgroups, item),
        }
        for (name, grant) in policy.grants(&site) {
            prop_assert!(Some(&grant) <= before.get(&name), "{name} has {grant:?}");
        }
    }

    #[test]
    fn a_parked_user_has_no_way_in_and_no_group(site in directories(), policy in policies()) {
        let host = policy.host();
        let (contents, _) = host.view(&site);
        for (entry, place) in contents.users.iter().zip(0..) {
            let user = site.users.iter().find(|it| it.name.as_str() == entry.name).unwrap();
            let has_password = contents.passwords.iter().any(|it| it.name == entry.name);
            if entry.account.grant == Grant::Parked {
                prop_assert_eq!(entry.account, Account { expiry: Some(1), grant: Grant::Parked });
                prop_assert_eq!(entry.shell, "/usr/sbin/nologin");
                prop_assert!(entry.keys.is_empty() && !has_password);
                prop_assert!(contents.groups.iter().all(|it| !it.members.contains(&place)));
            } else {
                prop_assert_eq!(entry.account.expiry, user.expiry.map(|it| it.day()));
                prop_assert_eq!(entry.keys.len(), user.keys.len());
                prop_assert_eq!(has_password, user.password.is_some());
            }
        }
    }
}
