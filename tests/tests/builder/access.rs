//! `[access]`.

use sup_tests::{Run, Site, ssh_key};

use crate::{names, users};

/// u0 logs in, u1 has sudo, u2 is an admin, u3 logs in by primary group, and u4 has nothing.
fn site() -> Site {
    let site = Site::new();
    site.map("passwd", users(0..5).replace(":700003:u3", ":800000:u3"));
    site.map(
        "group",
        "hpc:x:800000:u0\nops:x:800001:u1\nleads:x::u2\nall:x:800003:u0,u4\n",
    );
    site.map("sshkey", format!("u4:{}\n", ssh_key(4)));
    site
}

const GRANTS: &str = "[access]\nlogin = ['hpc']\nsudo = ['ops']\nadmin = ['leads']\n";

#[test]
fn higher_grants_include_login_and_primary_groups_count() {
    let site = site();
    (site.configure(GRANTS).sync().succeeds().has_no_complaint())
        .says("+ user u1 (uid 700001): sudo\n")
        .says("+ user u2 (uid 700002): admin\n");
    assert_eq!(names(&site, "passwd"), ["u0", "u1", "u2", "u3"]);
    site.getent(&["group", "all"]).prints("all:x:800003:u0\n");
    site.getent(&["group", "leads"]).exits(2);
    site.builder(&["keys", "u4"]).run().succeeds().prints("");
}

#[test]
fn others_can_be_parked_so_that_their_files_keep_a_name() {
    let site = site();
    site.configure(&format!("{GRANTS}others = 'park'"))
        .sync()
        .succeeds();
    site.getent(&["passwd", "700004"])
        .says("u4:x:")
        .says(":/usr/sbin/nologin");
    site.getent(&["shadow", "u4"]).prints("u4:*::::::1:\n");
    site.getent(&["group", "all"]).prints("all:x:800003:u0\n");
    site.builder(&["keys", "u4"]).run().succeeds().prints("");
}

#[test]
fn an_unset_login_is_everyone_and_an_empty_one_is_nobody() {
    let site = site();
    site.configure("access.sudo = ['ops']").sync().succeeds();
    assert_eq!(names(&site, "passwd").len(), 5);
    site.configure("access = { login = [], sudo = ['ops'] }")
        .sync()
        .succeeds();
    assert_eq!(names(&site, "passwd"), ["u1"]);
}

#[test]
fn an_expired_user_is_parked_with_a_grant_and_absent_without() {
    let site = site();
    site.map("shadow", "u1:*::::::1:\nu4:*::::::1:\n")
        .configure(GRANTS);
    site.sync()
        .succeeds()
        .says("+ user u1 (uid 700001): parked\n");
    site.getent(&["passwd", "u4"]).exits(2);
}

#[test]
fn a_missing_ambiguous_or_privileged_group_grants_nothing() {
    let site = site();
    let groups = "hpc:x:800000:u0\nops:x:800001:u1\nOps:x:800002:u4\nsudo:x:27:u4\n\
                  wheel:x:800005:u4\nleads:x:500:u2\nleads:x:800006:u4\n";
    site.map("group", groups);
    site.configure("[access]\nlogin = ['hpc', 'typo']\nsudo = ['ops', 'sudo', 'wheel', 'leads']");
    let run = site
        .sync()
        .succeeds()
        .complains("group \"typo\": [access] login names it");
    assert_eq!(run.stderr.matches("grants nothing").count(), 5, "{run}");
    assert_eq!(names(&site, "passwd"), ["u0", "u3"]);
    assert_eq!(names(&site, "group"), ["hpc"]);
}
