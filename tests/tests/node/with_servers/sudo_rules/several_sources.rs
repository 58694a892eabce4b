//! Each source's rules reach its own people, under their published names, and nobody else.

use sup_tests::Publisher;
use sup_tests::Site;
use sup_tests::host::Layer;
use sup_tests::ldap::{BASE, Entry};

use super::{deliver, directory, node, role, verdicts};

#[test]
fn two_sources_with_the_same_names_keep_their_rules_apart() {
    let rule = |name: &str, user: &str| {
        let role = role(name)
            .with("sudoUser", user)
            .with("sudoOption", "!authenticate");
        role.with("sudoCommand", format!("/usr/bin/{name}"))
    };
    let netgroup = |name: &str, user: &str| {
        let entry = Entry::new(&format!("cn={name}"), &["nisNetgroup"]).with("cn", name);
        entry.with("nisNetgroupTriple", format!("(,{user},)"))
    };
    let campus = directory([
        Entry::user("ann", 20001),
        Entry::user("bob", 20002),
        netgroup("net", "ann"),
        rule("id", "ann"),
    ]);
    let lab = directory([
        Entry::user("ann", 40001),
        netgroup("net", "nobody"),
        netgroup("own", "ann"),
        rule("true", "ALL"),
        rule("date", "ann"),
        rule("pwd", "+net"),
        rule("uname", "+own"),
        rule("whoami", "bob"),
    ]);
    let sources = [("campus", 1, &campus), ("lab", 2, &lab)].map(|(name, priority, slapd)| {
        format!(
            "[sources.{name}]\ntype = 'ldap'\nuri = '{}'\nbase = '{BASE}'\npriority = {priority}\n\
             sudoers_base = 'ou=sudoers,{BASE}'\n",
            slapd.uri()
        )
    });
    let own =
        "name_prefix = 'lab-'\naccounts.private_groups = 'always'\n[node]\nsudo_rules = true\n";
    let site = Site::new();
    site.write("sup.toml", sources.concat() + own);
    let publisher = Publisher::new(site);
    let node = node(&Layer::LOGIN, &publisher);
    deliver(&publisher, &node, "setup").succeeds();
    let check = || {
        for (user, allowed) in [("ann", "id"), ("bob", ""), ("lab-ann", "true date uname")] {
            let commands = ["id", "true", "date", "pwd", "uname", "whoami"];
            let answers =
                verdicts(&node, commands.map(|it| format!("{user} /usr/bin/{it}"))).stdout;
            let free = commands
                .into_iter()
                .zip(answers.lines())
                .filter(|it| it.1 != "no");
            assert_eq!(
                Vec::from_iter(free.map(|it| it.0)).join(" "),
                allowed,
                "{user}"
            );
        }
    };
    check();

    drop(lab);
    campus.modify(&Entry::user("cy", 20003).ldif());
    publisher
        .configure("sources.lab.retries = 0")
        .sync()
        .exits(1);
    node.write("/run/www/sup.snapshot", publisher.snapshot());
    node.builder(&["sync"]).succeeds().says("+ user cy");
    check();
}
