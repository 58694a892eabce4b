//! FreeIPA's host access rules, from 389 DS through a publisher to nodes. The steps share one server.

mod realm;

use sup_tests::ldap::{BASE, Ds389, Entry};
use sup_tests::{Outcome, Publisher, Run, Site};

use realm::{dns, place, rule};

/// FreeIPA does not know the last.
const HOSTS: [&str; 5] = [
    "login1.example.org",
    "login2.example.org",
    "gpu1.example.org",
    "web.example.org",
    "stranger.example.org",
];

struct Fleet {
    server: Ds389,
    publisher: Publisher,
    nodes: [Site; 5],
}

/// Those who exist there.
fn users(site: &Site) -> String {
    let passwd = site.getent(&["passwd"]).stdout;
    Vec::from_iter(passwd.lines().filter_map(|it| it.split(':').next())).join(" ")
}

fn ask(site: &Site, arguments: &[&str]) -> Outcome {
    site.builder(arguments).run()
}

impl Fleet {
    fn run(&self, arguments: &[&str]) -> Outcome {
        self.server.run(&self.publisher, arguments)
    }

    #[track_caller]
    fn spread(&self, arguments: &[&str]) -> Outcome {
        let outcome = self.run(arguments).succeeds();
        self.nodes.iter().for_each(|it| drop(it.sync().succeeds()));
        outcome
    }

    #[track_caller]
    fn agrees_with_sssd(&self) {
        let lines = HOSTS
            .iter()
            .zip(&self.nodes)
            .map(|(host, node)| format!("{host} {}\n", users(node)));
        assert_eq!(
            String::from_iter(lines),
            realm::oracle(&self.server, &HOSTS)
        );
    }

    fn change(&self, place: &str, change: &str) {
        (self.server).modify(&format!(
            "dn: {place},{BASE}\nchangetype: modify\n{change}\n"
        ));
    }
}

#[test]
fn each_node_decides_for_itself_as_sssd_would() {
    let publisher = Publisher::new(realm::site());
    publisher.configure("[access]\nhost_name = 'web'");
    let nodes = HOSTS.map(|host| {
        let node = publisher.node();
        node.configure(&format!("[access]\nhost_name = '{host}'"));
        node
    });
    let server = realm::start();
    let fleet = Fleet {
        server,
        publisher,
        nodes,
    };
    fleet
        .spread(&["sync"])
        .complains("0.1.0 cannot apply host rules, so it shuts out bo, cy,");
    fleet.agrees_with_sssd();
    assert_eq!(users(&fleet.nodes[0]), "ann bo cy dev");

    commands_say_why(&fleet);
    a_grant_passes_the_rules_and_a_lock_beats_them(&fleet);
    a_host_goes_by_the_kernels_name(&fleet);
    services_get_whoever_may_log_in_somewhere(&fleet);
    another_sources_users_need_no_rule(&fleet);
    changes_arrive_and_the_guard_weighs_them(&fleet);
    what_is_in_doubt_gives_less(&fleet);
    a_bind_that_sees_no_rule_lets_nobody_in(&fleet);
}

fn commands_say_why(fleet: &Fleet) {
    let [login1, .., stranger] = &fleet.nodes;
    ask(login1, &["explain", "bo"]).says("host rule \"staff\" allows sshd on login1.example.org");
    ask(login1, &["check", "bo"]).succeeds();
    for command in ["check", "explain"] {
        ask(login1, &[command, "eve"])
            .says("no host rule lets them in by sshd on login1.example.org");
        ask(stranger, &[command, "bo"]).says("set [access] host_name");
    }
    ask(login1, &["check", "eve"]).exits(1);
    ask(login1, &["doctor"])
        .says("ok       host-rules: 3 of 6 for sshd let people in on login1.example.org");
    ask(stranger, &["doctor"]).says("warning  host-rules: ");
    stranger
        .sync()
        .complains("is named stranger.example.org in FreeIPA");
    login1.sync().has_no_complaint();
}

fn a_grant_passes_the_rules_and_a_lock_beats_them(fleet: &Fleet) {
    let login1 = &fleet.nodes[0];
    ask(login1, &["grant", "eve", "--until", "1h"]).succeeds();
    ask(login1, &["lock", "bo"]).succeeds();
    ask(login1, &["check", "eve"]).succeeds();
    ask(login1, &["check", "bo"]).exits(1);
    ask(login1, &["grant", "--remove", "eve"]).succeeds();
    ask(login1, &["unlock", "bo"]).succeeds();
    ask(login1, &["check", "eve"]).exits(1);
    ask(login1, &["check", "bo"]).succeeds();
    login1.sync().succeeds();
}

fn a_host_goes_by_the_kernels_name(fleet: &Fleet) {
    let node = fleet.publisher.node();
    for (name, expected) in [("GPU1", "ann bo cy fay"), ("gpu1.example.net", "ann")] {
        let (sync, mut named) = (node.builder(&["sync"]), node.command("unshare"));
        named.args(["--uts", "sh", "-ec", "hostname $0; exec \"$@\"", name]);
        named
            .arg(sync.get_program())
            .args(sync.get_args())
            .run()
            .succeeds();
        assert_eq!(users(&node), expected, "{name}");
    }
}

fn services_get_whoever_may_log_in_somewhere(fleet: &Fleet) {
    let controller = fleet.publisher.node();
    let settings = "[access]\nhost_name = 'gpu1'\n[target.text]\ndir = 'maps'\n";
    let has_eve = || {
        std::fs::read_to_string(controller.path("maps/passwd.cache"))
            .unwrap()
            .contains("eve:")
    };
    controller
        .write("maps/.keep", "")
        .configure(settings)
        .sync()
        .succeeds()
        .complains("[cluster.access]");
    assert!(!has_eve());
    controller
        .configure(&format!("{settings}[cluster.access]"))
        .sync()
        .succeeds()
        .has_no_complaint();
    assert!(has_eve());
    assert_eq!(users(&controller), "ann bo cy fay");
    controller
        .configure("[cluster.access]\nhost_name = 'gpu1'")
        .sync()
        .complains("every node one name");
}

fn another_sources_users_need_no_rule(fleet: &Fleet) {
    let site = realm::site();
    let ipa = std::fs::read_to_string(site.path("sup.toml")).unwrap();
    let ipa = ipa.replace(
        "[source]",
        "[sources.ipa]\npriority = 1\nname_prefix = 'ipa-'",
    );
    let guests = "[sources.guests]\ntype = 'files'\ndir = 'source'\npriority = 2\n";
    site.write("sup.toml", ipa + guests)
        .map("passwd", "eve:x:40001:40001::/home/guest:/bin/sh\n")
        .map("group", "visitors:x:40001:\n")
        .configure("[access]\nhost_name = 'gpu1'");
    fleet.server.run(&site, &["sync"]).succeeds();
    assert_eq!(users(&site), "eve ipa-ann ipa-bo ipa-cy ipa-fay");
    // While it cannot be read, the source keeps its last rules with its last people.
    site.write("ldap-password", "wrong")
        .configure("[access]\nhost_name = 'login1'");
    fleet.server.run(&site, &["sync"]).exits(1);
    assert_eq!(users(&site), "eve ipa-ann ipa-bo ipa-cy ipa-dev");
}

fn changes_arrive_and_the_guard_weighs_them(fleet: &Fleet) {
    fleet.change(
        &place("@@front"),
        &format!("delete: member\nmember: {}", dns("@login1")[0]),
    );
    fleet.change(
        &place("%lab"),
        &format!("add: member\nmember: {}", dns("eve")[0]),
    );
    fleet
        .run(&["sync", "--dry-run"])
        .says("no longer on login1.example.org");
    fleet.spread(&["sync"]);
    fleet.agrees_with_sssd();
    assert_eq!(users(&fleet.nodes[0]), "ann dev");

    // The publisher's own cache keeps them.
    fleet.change(
        "ipaUniqueID=course-id,cn=hbac",
        "replace: ipaEnabledFlag\nipaEnabledFlag: FALSE",
    );
    let lost = format!(
        "take away {} of 18 logins under host rules",
        realm::STUDENTS
    );
    fleet.run(&["sync"]).exits(3).complains(&lost);
    fleet.spread(&["sync", "--force"]);
    fleet.agrees_with_sssd();
    fleet.run(&["log"]).says("course");
}

fn what_is_in_doubt_gives_less(fleet: &Fleet) {
    let denial = |name, parts| rule(name, parts).with("accessRuleType", "deny");
    let rules = [
        rule("hours", ["s00", "*", "*"]).with("accessTime", "periodic daily 0800-1800"),
        rule("hidden", ["s01", "*", "*"]),
        rule("odd", ["s02", "*", "*"]).with("accessRuleType", "maybe"),
        rule("part", ["s03 %gone", "@login1 @@gone", ":sshd"]),
        rule("unserved", ["s04", "*", "::gone"]),
        denial("no-bo", ["bo", "@gpu1", ":sshd"]),
        denial("no-cy", ["cy", "@@gone", "*"]),
        denial("no-ftp", ["*", "*", ":ftp"]),
        denial("off", ["*", "*", "*"]).with("ipaEnabledFlag", "FALSE"),
    ];
    fleet
        .server
        .modify(&String::from_iter(rules.iter().map(Entry::ldif)));
    let hide = "add: aci\naci: (targetattr = \"ipaEnabledFlag\")(version 3.0; acl \"hide\"; deny (read) userdn = \"ldap:///all\";)";
    fleet.change("ipaUniqueID=hidden-id,cn=hbac", hide);
    let sync = fleet.spread(&["sync"]);
    for name in [
        "hours", "hidden", "odd", "part", "unserved", "no-bo", "no-cy",
    ] {
        assert!(
            sync.stderr.contains(&format!("host rule \"{name}\"")),
            "{name}: {sync}"
        );
    }
    sync.never_shows("no-ftp");
    let [login1, login2, gpu1, ..] = &fleet.nodes;
    assert_eq!(
        [login1, login2, gpu1].map(users),
        ["ann dev s03", "ann bo eve", "ann eve fay"]
    );
    ask(gpu1, &["check", "bo"])
        .exits(1)
        .says("a host rule denies them: no-bo");
}

fn a_bind_that_sees_no_rule_lets_nobody_in(fleet: &Fleet) {
    let site = fleet.server.site();
    site.configure("[source]\nschema = 'freeipa'\nhost_rules = true\n[access]\nothers = 'park'");
    fleet
        .server
        .run(&site, &["sync"])
        .succeeds()
        .complains("hides its rules from an anonymous bind");
    ask(&site, &["check", "ann"]).exits(1);
    ask(&site, &["doctor"])
        .exits(1)
        .says("PROBLEM  host-rules: ");

    std::fs::copy(site.path("sup.toml"), fleet.publisher.path("sup.toml")).unwrap();
    fleet
        .publisher
        .configure("[source]\nschema = 'freeipa'\nhost_rules = true");
    fleet
        .run(&["sync"])
        .exits(3)
        .complains("SUP sees no host rule at all");
    fleet.nodes[0].sync().succeeds();
    assert_eq!(users(&fleet.nodes[0]), "ann dev s03");
}
