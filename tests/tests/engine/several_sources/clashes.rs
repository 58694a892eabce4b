//! What a later source cannot have of an earlier one's.

use sup_tests::ssh_key;

use super::{ANN, BOB, GIL, Two, source};

const POOL: &str = "[accounts]\nid_pool = '200000-200999'\n";

#[test]
fn a_later_source_gets_nothing_of_a_user_whatever_has_become_of_them() {
    let fates = [
        ("present", ANN, ""),
        ("refused", "ann:x:5001:junk::/home/ann:/bin/sh\n", ""),
        ("parked", ANN, "ann:*::::::1:\n"),
        ("gone", "", ""),
        ("renamed", "anna:x:5001:5001::/home/ann:/bin/sh\n", ""),
        ("down", ANN, ""),
    ];
    for (fate, line, shadow) in fates {
        let site = Two::synced(&format!("{POOL}personal_groups = true"));
        site.write("campus/passwd", [line, BOB].concat());
        site.write("campus/shadow", shadow);
        site.sync().succeeds();
        let (before, groups) = (site.users(), site.getent(&["group"]).stdout);
        if fate == "down" {
            site.take_down("campus");
        }
        for name in ["ann", "ANN", "ａnn"] {
            site.guests(&format!(
                "{name}:x:::::/bin/sh\nby-uid:x:5001:7002:::/bin/sh\nby-gid:x:7003:5001:::/bin/sh\n"
            ));
            site.write("guests/sshkey", format!("{name}:{}\n", ssh_key(1)));
            site.write("guests/group", "mine:x:5001:gil\n");
            (site.sync().exits((fate == "down").into()))
                .complains("the earlier source campus has or had that name")
                .complains("its id 5001 is one that the earlier source campus has or had")
                .complains("its primary gid 5001 is the earlier source campus's");
            assert_eq!(site.users(), before, "{fate} {name}");
            assert_eq!(site.getent(&["group"]).stdout, groups, "{fate} {name}");
            assert_eq!(site.run("keys ann").stdout, "", "{fate} {name}");
        }
    }
}

#[test]
fn a_clash_is_a_warning_that_explain_shows_and_no_refusal_of_the_earlier_record() {
    let site = Two::new("[access]\ndeny = ['hpc']");
    site.guests("bob:x:junk:1::/:/bin/sh\n");
    site.write("guests/group", "hpc:broken\nother:x:7100:\n");
    let run = site.run("sync --strict --json").succeeds().json();
    assert_eq!(run["warnings"][0]["cause"], "name-of-earlier-source");
    assert_eq!(site.users(), "bob=5002 gil=7001");
    site.run("explain bob").says("campus: ").says("guests: ");
}

#[test]
fn a_home_of_an_earlier_source_is_replaced_or_refused() {
    let site = Two::new("");
    site.write(
        "campus/passwd",
        [ANN, "old:x:5003:5003::/home/new:/bin/sh\n"].concat(),
    );
    site.guests("in:x:7002:7002::/home//ann/x:/bin/sh\nnew:x:7003:7003::/home/new/:/bin/sh\n");
    site.sync().succeeds().complains("and so does the default");
    site.getent(&["passwd", "in"]).says(":/home/in:");
    assert!(!site.has("new"));
}

#[test]
fn only_may_join_gives_a_grant_through_an_earlier_group() {
    let access = format!("{POOL}[access]\nlogin = ['hpc']\n");
    let routes = [
        ("", "hpc:x::gil\n", true),
        ("", "HPC:x:6000:gil\n", true),
        ("", "hpc:x:7100:gil\n", true),
        ("gil:x:7001:6000::/home/gil:/bin/sh\n", "", true),
        (
            "gil:x:7001:7100::/home/gil:/bin/sh\n",
            "hpc:x:7100:\n",
            true,
        ),
        ("", "alias:x:6000:gil\n", false),
    ];
    for (user, group, may_join) in routes {
        let site = Two::new(&access);
        site.write("guests/passwd", if user.is_empty() { GIL } else { user });
        site.write("guests/group", group);
        site.sync().succeeds().complains("earlier source campus");
        assert_eq!(site.users(), "ann=5001", "{user}{group}");
        site.configure(&format!("{access}[sources.guests]\nmay_join = ['h*']"));
        site.sync().succeeds();
        assert_eq!(site.has("gil"), may_join, "{user}{group}");
        assert_eq!(site.id_of("group", "hpc"), 6000);
    }
}

#[test]
fn a_later_group_has_none_of_the_earlier_users_and_adds_none_to_a_group_that_it_joins() {
    let site = Two::new("[sources.guests]\nmay_join = ['hpc']");
    site.write("guests/group", "hpc:x::bob,gil\nown:x:7100:ann,gil\n");
    site.sync().succeeds();
    assert_eq!(
        [site.members_of("hpc"), site.members_of("own")],
        ["ann,gil", "gil"]
    );
}

#[test]
fn the_name_of_a_missing_group_or_netgroup_stays_the_earlier_sources() {
    for gid in ["6000", ""] {
        for may_join in ["[]", "['hpc']", "['*']"] {
            let site = Two::new(&format!("[sources.guests]\nmay_join = {may_join}"));
            site.write("campus/group", format!("hpc:x:{gid}:ann\n"));
            site.write("campus/netgroup", "gone (n1,,)\nall awaited\n");
            site.sync().succeeds();
            site.write("campus/group", "other:x:6001:\n")
                .write("campus/netgroup", "all (n1,,) awaited\n");
            site.write("guests/group", "hpc:x:7100:gil\n");
            site.write("guests/netgroup", "gone (,,)\nawaited (,,)\nown (n2,,)\n");
            site.sync().succeeds();
            site.getent(&["group", "hpc"]).exits(2);
            for (netgroup, status) in [("gone", 2), ("awaited", 2), ("own", 0)] {
                site.getent(&["netgroup", netgroup]).exits(status);
            }
        }
    }
}

#[test]
fn a_group_that_may_join_spells_out_is_not_the_later_sources_before_the_earlier_has_it() {
    let site = Two::new("[access]\nlogin = ['hpc', 'lab']\n[sources.guests]\nmay_join = ['lab']");
    site.write("guests/group", "lab:x:7100:gil\n");
    site.sync().succeeds().complains("its members join nothing");
    assert_eq!(site.users(), "ann=5001");
    site.getent(&["group", "lab"]).exits(2);
    site.write("campus/group", "hpc:x:6000:ann\nlab:x:6001:bob\n");
    site.sync().succeeds();
    assert_eq!(site.members_of("lab"), "bob,gil");
}

#[test]
fn a_name_in_access_that_nobody_has_had_is_not_free_for_the_taking() {
    let access = "[access]\nlogin = ['hpc', 'visitors', 'vacant']\nsudo = ['admins']\nsudo_users = ['boss']\n";
    let site = Two::new(access);
    site.guests("boss:x:7002:7002:::/bin/sh\nvic:x:7003:7003:::/bin/sh\n");
    site.write("guests/group", "admins:x:7100:vic\nvisitors:x:7101:gil\n");
    site.sync()
        .succeeds()
        .complains("that name gives rights here");
    site.write("guests/group", "visitors:x:7101:gil\nvacant:x:7102:vic\n");
    site.sync().succeeds();
    assert_eq!(site.users(), "ann=5001 gil=7001");
    site.configure(&format!(
        "{access}[sources.guests]\nowns = ['vac*', 'boss']"
    ));
    site.sync().succeeds();
    assert_eq!(site.users(), "ann=5001 boss=7002 gil=7001 vic=7003");
}

#[test]
fn an_earlier_source_wins_a_name_later_on_but_no_uid_changes_hands() {
    let site = Two::new(POOL);
    site.guests("pat:x:::::/bin/sh\nmover:x:7005:7005:::/bin/sh\n");
    site.sync().succeeds();
    let newcomers = "pat:x:5003:5003:::/bin/sh\ncy:x:7001:5004:::/bin/sh\ndi:x:200000:5005:::/bin/sh\n\
                     mover:x:7005:7005:moved::/bin/sh\n";
    site.write("campus/passwd", [ANN, newcomers].concat());
    (site.sync().succeeds())
        .complains("its name was that of uid 200000")
        .complains("its id 7001 is reserved for \"gil\" of the source guests");
    site.sync().succeeds();
    assert_eq!(site.users(), "ann=5001 gil=7001 mover=7005 pat=5003");
    assert!(site.is_parked("gil"));
    site.getent(&["passwd", "mover"]).says("moved");
    site.run("ids release --force 7001").succeeds();
    site.sync().succeeds();
    assert_eq!(site.users(), "ann=5001 cy=7001 mover=7005 pat=5003");
}

#[test]
fn an_affix_and_rules_of_its_own_keep_a_source_apart() {
    let site = Two::new(&format!(
        "{POOL}[access]\nlogin = ['hpc']\nsudo = ['g-ops@x']\n\
         [sources.campus]\nuse_id_pool = false\n\
         [sources.guests]\nname_prefix = 'g-'\nname_suffix = '@x'\nmay_join = ['hpc']\n\
         [sources.guests.accounts]\ndefault_shell = '/bin/dash'"
    ));
    site.write(
        "campus/passwd",
        [ANN, "noid:x:::::\nhigh:x:200000:6000:::\n"].concat(),
    );
    site.write("guests/passwd", "ann:x::::/home/ann:\nop:x:7002:7002:::\n");
    site.write("guests/group", "hpc:x::ann\nops:x:7100:op\n");
    site.write("guests/netgroup", "theirs (,ann,)\n");
    site.sync().succeeds().complains("it has no uid");
    let line = "g-ann@x:x:200001:200001::/home/g-ann@x:/bin/dash\n";
    site.getent(&["passwd", "g-ann@x"]).prints(line);
    site.getent(&["passwd", "high"]).says("/bin/bash");
    site.getent(&["netgroup", "theirs"]).says(",g-ann@x,");
    assert_eq!(site.members_of("hpc"), "ann,g-ann@x");
    assert_eq!(site.members_of("g-ops@x"), "g-op@x");
}

#[test]
fn guests_in_one_file_join_a_group_and_take_ids_from_the_pool() {
    let site = Two::new(&format!("{POOL}[access]\nlogin = ['hpc']"));
    let guests = "[sources.guests]\ntype = 'files'\naccounts_file = 'guests.toml'\npriority = 2\n\
                  may_join = ['hpc']\n";
    site.write("sup.toml", source("campus", "campus", 1) + guests);
    site.write(
        "guests.toml",
        "[users.gus]\nexpires = 'never'\ngroups = ['hpc']\n[users.bob]\nexpires = 'never'\ngroups = ['hpc']\n",
    );
    site.sync().succeeds().complains("has or had that name");
    assert_eq!(site.users(), "ann=5001 gus=200000");
    assert_eq!(site.members_of("hpc"), "ann,gus");
}
