//! Two real directories at once, with the same DNs and the same stable ids.

use rustix::process::Signal;
use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, Running, Site};

const UUID: &str = "5f0c9a3e-7b1d-4e26-8a4f-c3d2e1b09876";

#[test]
fn two_directories_stay_apart_and_one_that_hangs_holds_up_nobody() {
    let server = |users: Vec<Entry>, group: Entry| {
        let setup = Slapd::setup().rfc2307bis().with_change_marker();
        setup.entries(users.into_iter().chain([group])).start()
    };
    let group = |name, gid, member: &str| {
        let group = Entry::new(
            &format!("cn={name},ou=groups"),
            &["groupOfNames", "posixGroup"],
        );
        let group = group.with("cn", name).with("gidNumber", gid);
        group.with("member", format!("uid={member},ou=people,{BASE}"))
    };
    let ann = |uid| Entry::user("ann", uid).with("entryUUID", UUID);
    let campus = server(
        vec![ann(20001), Entry::user("bob", 20002)],
        group("hpc", "31000", "ann"),
    );
    let lab = server(
        vec![ann(40001), Entry::user("lee", 40002)],
        group("hpc", "41000", "lee"),
    );
    let source = |name, priority, server: &Slapd| {
        let uri = server.uri();
        format!(
            "[sources.{name}]\ntype = 'ldap'\nuri = '{uri}'\nbase = '{BASE}'\npriority = {priority}\n"
        )
    };
    let site = Site::new();
    let own = "name_suffix = '@lab'\nmay_join = ['hpc']\naccounts.private_groups = 'always'\n";
    site.write(
        "sup.toml",
        source("campus", 1, &campus) + &source("lab", 2, &lab) + own,
    );
    site.sync().succeeds();
    assert_eq!(
        [site.id_of("passwd", "ann"), site.id_of("passwd", "ann@lab")],
        [20001, 40001]
    );
    assert_eq!(
        [site.members_of("hpc"), site.members_of("hpc@lab")],
        ["ann,lee@lab", "lee@lab"]
    );
    let extent = || site.builder(&["sync", "--json"]).run().succeeds().json()["read"].clone();
    assert_eq!(extent(), "nothing");
    lab.modify(&Entry::user("liz", 40003).ldif());
    assert_eq!(extent(), "changes");

    let has = |name| site.getent(&["passwd", name]).status.success();
    let watch = Running::start(&site, "sync --watch");
    for (server, name, published, uid) in [
        (&lab, "lou", "lou@lab", 40004),
        (&campus, "cy", "cy", 20003),
    ] {
        server.modify(&Entry::user(name, uid).ldif());
        watch.until("the newcomer is there", || has(published));
    }
    watch.signal(Signal::TERM);
    assert_eq!(watch.exit_status(), Some(0));

    campus.halt(Signal::STOP);
    lab.delete(&Entry::user("liz", 40003));
    site.configure("[sources.campus]\ngive_up_after = '1s'\ntimeout = '1h'");
    site.sync()
        .exits(1)
        .complains("the source campus has failed")
        .complains("give_up_after");
    assert!(has("bob") && !has("liz@lab"));
    campus.resume();
    site.configure("").sync().succeeds();
}
