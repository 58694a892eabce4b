//! Who keeps and loses the rules, and what they leave alone.

use sup_tests::host::{Host, Layer};
use sup_tests::ldap::{BASE, Entry, Slapd, numbered_users};
use sup_tests::{Publisher, Run};

use super::super::{replace_program, sync_leaves_unrevoked};
use super::{RULES, deliver, directory, node, publisher, role, verdicts};

const PEOPLE: [&str; 5] = ["ann", "bob", "cy", "dee", "eve"];
const WAYS: [(&str, &str); 4] = [
    ("id", "ALL"),
    ("true", "%ops"),
    ("date", "+net"),
    ("pwd", "%#30000"),
];

/// Everybody has a rule in each of the `WAYS`.
fn cluster() -> (Slapd, Publisher, Host) {
    let users = PEOPLE
        .iter()
        .zip(20001..)
        .map(|(name, uid)| Entry::user(name, uid));
    let roles = WAYS.map(|(name, user)| {
        role(name)
            .with("sudoUser", user)
            .with("sudoCommand", format!("/usr/bin/{name}"))
    });
    let others = [
        Entry::group("ops", 30001)
            .with_all("memberUid", PEOPLE)
            .with_all("objectClass", ["applicationProcess", "posixGroup"]),
        Entry::new("cn=net", &["nisNetgroup"])
            .with("cn", "net")
            .with("nisNetgroupTriple", "(,,)"),
        role("defaults").with_all("sudoOption", ["!authenticate", "env_keep+=TWO"]),
    ];
    let slapd = directory(users.chain(roles).chain(others));
    let publisher = publisher(&slapd);
    let node = node(&Layer::LOGIN, &publisher);
    node.sh("echo local:x:1500:100::/:/bin/sh >>/etc/passwd")
        .succeeds();
    deliver(&publisher, &node, "sync").complains("not set up as [node] sudo_rules says");
    (node.builder(&["setup"]).succeeds()).says("write /etc/sudoers.d/50-sup-rules");
    (slapd, publisher, node)
}

/// Those who can use any rule, in a session that has had the group all along.
fn holders(node: &Host) -> Vec<&'static str> {
    let script = format!(
        "for it in {}; do setpriv --reuid $0 --regid 30000 --groups 30001 sudo -n $it && exit; done; exit 1",
        WAYS.map(|it| it.0).join(" ")
    );
    let can = |uid: u32| {
        node.run("sh", &["-c", &script, &uid.to_string()])
            .status
            .success()
    };
    (PEOPLE
        .into_iter()
        .zip(20001..)
        .filter(|it| can(it.1))
        .map(|it| it.0))
    .collect()
}

fn set(slapd: &Slapd, place: &str, attribute: &str, value: &str) {
    slapd.modify(&format!(
        "dn: {place},{BASE}\nchangetype: modify\nreplace: {attribute}\n{attribute}: {value}\n"
    ));
}

#[test]
fn nobody_who_is_shut_out_matches_any_rule() {
    let (slapd, publisher, node) = cluster();
    assert_eq!(holders(&node), PEOPLE);
    node.builder(&["lock", "ann"]).succeeds();
    assert_eq!(holders(&node), PEOPLE[1..]);
    node.builder(&["explain", "ann"])
        .says("no sudo rule of the directory holds");
    node.builder(&["explain", "bob"])
        .says("sudo rule \"true\": ALL = NOPASSWD: /usr/bin/true");

    set(&slapd, "uid=bob,ou=people", "shadowExpire", "10");
    publisher.builder(&["lock", "cy"]).run().succeeds();
    node.configure("[access]\ndeny_users = ['dee']\nothers = 'resolve'");
    deliver(&publisher, &node, "sync").succeeds();
    assert_eq!(holders(&node), ["eve"]);
    node.builder(&["unlock", "ann"]).succeeds();
    assert_eq!(holders(&node), ["ann", "eve"]);
}

#[test]
fn the_hosts_own_rules_stay_as_they_are_and_all_can_be_undone() {
    let (slapd, publisher, node) = cluster();
    node.write(
        "/etc/sudoers.d/10-own",
        "local, ann ALL = /usr/bin/printenv\n",
    )
    .configure("access.sudo_users = ['eve']\nnode.sudo = true");
    let denial = role("never")
        .with("sudoUser", "ALL")
        .with("sudoCommand", "!/usr/bin/id");
    slapd.modify(&denial.with("sudoOrder", "1").ldif());
    publisher
        .builder(&["sync", "-n"])
        .run()
        .says("sudo rule never")
        .says("command !/usr/bin/id");
    deliver(&publisher, &node, "sync").succeeds();
    let questions = [
        "ann printenv TWO",
        "local printenv TWO",
        "local printenv",
        "ann id",
        "eve id",
        "root id",
    ];
    verdicts(&node, questions).prints("asks\nno\nasks\nno\nfree\nfree\n");
    node.builder(&["rollback"]).succeeds();
    verdicts(&node, ["ann id"]).prints("free\n");

    node.sh("chmod 440 /etc/sudoers.d/10-own").succeeds();
    node.builder(&["doctor"])
        .says(&format!("{RULES} is in force"));
    node.sh(&format!("echo >>{RULES}; sup-builder doctor"))
        .exits(1)
        .says("is not what the cache calls for");
    node.configure("node.sudo_rules = false")
        .builder(&["sync", "--force"])
        .succeeds();
    assert!(!node.has(RULES));
    node.configure("").sync().succeeds();
    assert!(node.has(RULES));
    node.builder(&["teardown"]).succeeds();
    node.sync().succeeds();
    assert!(!node.has(RULES));
}

#[test]
fn a_file_that_cannot_be_replaced_loses_those_whose_rules_have_changed() {
    let (slapd, publisher, node) = cluster();
    replace_program(&node, "visudo", "echo syntax error >&2; exit 1");
    node.builder(&["lock", "ann"])
        .exits(4)
        .complains("did not pass their check")
        .never_shows("not revoked");
    assert_eq!(holders(&node), PEOPLE[1..]);

    node.sh("rm /usr/local/sbin/visudo; visudo -c; sup-builder sync")
        .succeeds();
    node.move_to_tmpfs("/etc/sudoers.d")
        .leave_room("/etc/sudoers.d", 0, 0);
    slapd.modify(
        &role("never")
            .with("sudoUser", "bob")
            .with("sudoCommand", "!/usr/bin/id")
            .ldif(),
    );
    deliver(&publisher, &node, "sync")
        .exits(4)
        .never_shows("not revoked");
    assert_eq!(holders(&node), PEOPLE[2..]);

    node.sh("mount --bind -o ro /etc/sudoers.d /etc/sudoers.d")
        .succeeds();
    node.configure("access.deny_users = ['cy']");
    sync_leaves_unrevoked(&node, &["cy"]);
}

#[test]
fn the_publishers_guard_stops_a_rule_that_makes_many_root() {
    let rule = role("wide")
        .with("sudoUser", "ALL")
        .with("sudoCommand", "/usr/bin/id");
    let slapd = directory(numbered_users(11).into_iter().chain([rule]));
    let publisher = publisher(&slapd);
    publisher.sync().succeeds();
    let node = publisher.node();
    node.configure("access.sudo_users = ['user0']")
        .sync()
        .succeeds();
    set(&slapd, "cn=wide,ou=sudoers", "sudoCommand", "/bin/bash");
    publisher
        .sync()
        .exits(3)
        .complains("add 11 sudoers")
        .complains("a sudo rule makes root");
    slapd.modify(&Entry::user("newcomer", 20001).ldif());
    publisher.builder(&["sync", "--force"]).run().succeeds();
    node.sync().succeeds().says("sudo rule wide");
}

#[test]
fn doctor_names_a_flaw_once_on_the_host_that_reads_the_source() {
    let rule = role("odd")
        .with("sudoUser", "ann")
        .with("sudoCommand", "/usr/bin/id")
        .with("sudoOrder", "first");
    let slapd = directory([Entry::user("ann", 20001), rule]);
    let publisher = publisher(&slapd);
    publisher.sync().succeeds();
    let report = publisher
        .builder(&["doctor"])
        .run()
        .says("sudo-rules: there is no")
        .stdout;
    assert_eq!(report.matches("is no number").count(), 1, "{report}");
}
