//! `explain`.

use sup_tests::{Outcome, Run, Site};

use super::{people, sync};

fn site() -> Site {
    let site = Site::new();
    site.configure("[access]\nlogin = ['hpc']\nsudo = ['ops']");
    site.map(
        "group",
        "hpc:x:800000:ann,old,gone\nops:x:800001:\nroles:x::ann\n",
    );
    site.map("shadow", "old:*::::::20000:\n");
    let operator = "op:x:700005:800001:::\n";
    site.map(
        "passwd",
        people("ann:700001 old:700002 out:700003 gone:700004") + operator,
    )
    .sync()
    .succeeds();
    site.map(
        "passwd",
        people("ann:700001 old:700002 out:700003 low:5") + operator,
    )
    .sync()
    .succeeds();
    site
}

#[track_caller]
fn explain(site: &Site, name: &str) -> Outcome {
    site.unchanged_by(|site| site.builder(&["explain", name]).run())
        .succeeds()
        .has_no_complaint()
}

#[test]
fn a_user_who_is_in_is_shown_with_origin_id_and_grant() {
    let site = site();
    for name in ["ann", "700001", "ANN"] {
        (explain(&site, name).says("cache:  uid 700001, gid 700001, login, 0 keys\n"))
            .says("ledger: uid 700001 is held by ann, in the source since 20")
            .says("source/passwd:1\n")
            .says("access: login through hpc\n")
            .never_shows("next:");
    }
    explain(&site, "ANN").says("it resolves only as ann");
    explain(&site, "op").says("access: sudo through ops, their primary group\n");
}

#[test]
fn each_reason_for_not_getting_in_comes_with_its_remedy() {
    let site = site();
    for (name, reason, remedy) in [
        (
            "old",
            "parked, since their account expired on 2024-10-04",
            "ask whoever set that date",
        ),
        ("out", "access: none", "add them to one of: hpc."),
        ("low", "its uid 5 is below min_id", "[accounts] allow_uids"),
        ("gone", "gone from the source since", "ids release 700004"),
        ("700004", "held by gone", "ids release 700004"),
        ("roles", "it has no gid", "set [accounts] id_pool"),
        ("root", "in /etc/passwd with uid 0", "wins over the source"),
        (
            "stranger",
            "no user or group has that name",
            "Check the spelling",
        ),
    ] {
        explain(&site, name).says(reason).says(remedy);
    }
}

#[test]
fn a_record_that_wants_a_held_id_is_told_who_holds_it() {
    let site = site();
    sync(&site, "ann:700001 new:700004").succeeds();
    explain(&site, "new")
        .says("cache:  not there")
        .says("reserved for \"gone\"");
}

#[test]
fn a_change_that_is_not_published_yet_is_shown_as_such() {
    let site = site();
    site.map("group", "hpc:x:800000:out\nops:x:800001:\n");
    explain(&site, "out").says("next:   a sync publishes uid 700003, gid 700003, login");
    explain(&site, "ann").says("next:   a sync takes this name out");
    explain(&site, "hpc")
        .says("group hpc\n")
        .says("access: login through hpc");
}

#[test]
fn without_the_source_the_cache_and_the_ledger_still_speak() {
    let site = site();
    std::fs::remove_file(site.path("source/passwd")).unwrap();
    explain(&site, "ann")
        .says("cache:  uid 700001")
        .says("held by ann")
        .says("a sync would fail: there is no passwd");
}
