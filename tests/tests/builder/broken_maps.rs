//! Maps that are not maps, are cut short, or are mostly junk.

use std::fs;

use sup_tests::{Outcome, Run, Site, ssh_key};

use crate::{group, users};

const MAPS: [&str; 5] = ["passwd", "group", "shadow", "sshkey", "netgroup"];
const SHADOW: &str = "u0:*:::::::\nu1:*::::::15000:\n";

/// u1 has expired.
fn synced() -> Site {
    let site = Site::new();
    site.map("passwd", users(0..20))
        .map("group", group("lab", 800_000, 0..2))
        .map("shadow", SHADOW)
        .map("sshkey", format!("u0:{}\n", ssh_key(1)))
        .map("netgroup", "hosts (a,,)\n");
    site.sync().succeeds().has_no_complaint();
    site
}

/// A forced sync in 500 MB fails while `map` is what `change` makes of it.
#[track_caller]
fn refused(site: &Site, map: &str, change: impl FnOnce(&str) -> String) -> Outcome {
    let whole = fs::read_to_string(site.path(&format!("source/{map}"))).unwrap();
    let (cache, sync) = (
        fs::read(site.cache()).unwrap(),
        site.builder(&["sync", "--force"]),
    );
    let mut capped = site.map(map, change(&whole)).command("prlimit");
    capped.arg("--as=500000000").arg(sync.get_program());
    let outcome = capped.args(sync.get_args()).run().exits(1);
    assert!(fs::read(site.map(map, whole).cache()).unwrap() == cache);
    outcome.complains(&format!("{map} cannot be read"))
}

#[test]
fn an_error_in_place_of_any_map_fails_the_run_and_is_not_quoted() {
    let site = synced();
    for map in MAPS {
        for (text, complaint) in [
            ("Internal Server Error: hunter2\n", "may be an error text"),
            ("{\"error\": \"hunter2\", \"code\": 403}\n", "it is JSON"),
            ("<html>\nhunter2\n</html>\n", "it is a web page"),
        ] {
            refused(&site, map, |_| text.into())
                .complains(complaint)
                .never_shows("hunter2");
        }
    }
}

#[test]
fn a_cut_line_of_shadow_brings_nobody_back() {
    let site = synced();
    refused(&site, "shadow", |_| "u0:*:::::::\nu1:*::::::".into()).complains("cut short");
    for error in [
        "ERROR: lost connection\n",
        "<br />\n<b>Fatal error</b>: timeout<br />\n",
    ] {
        refused(&site, "shadow", |_| format!("u0:*:::::::\n{error}")).complains("error text");
    }
    for cut in ["u", "u1", "u1:*:"] {
        let shadow = format!("u0:*:::::::\n{cut}");
        refused(&site, "shadow", |_| shadow.clone()).complains("cut short");
        site.map("shadow", shadow + "\n");
        site.builder(&["sync", "--force"])
            .run()
            .succeeds()
            .complains("shadow:2");
        site.getent(&["shadow", "u1"]).prints("u1:*::::::1:\n");
        site.getent(&["shadow", "u0"]).prints("u0:*:::::::\n");
    }
}

#[test]
fn a_whole_line_of_shadow_needs_no_last_colon() {
    let site = synced();
    site.map("shadow", "u0:*:19000:0:99999:7::\nu1:*::::::15000\n");
    site.sync().succeeds().says("No change").has_no_complaint();
}

#[test]
fn a_group_file_that_is_cut_within_its_last_member_gives_nobody_else_that_place() {
    let site = synced();
    site.map("group", "admins:x:62002:u0,u12").sync().succeeds();
    for cut in ["u0,u1", "u0,u1\nFatal error: out of time\n"] {
        site.map("group", format!("admins:x:62002:{cut}"));
        site.failing_sync().complains("within the name of u12");
    }
    site.map("group", "admins:x:62002:u0,u1\n")
        .sync()
        .succeeds();
}

#[test]
fn no_flood_of_junk_uses_up_the_memory() {
    let site = synced();
    let lines = |line: &str| format!("{line}\n").repeat(3_800_000 / (line.len() + 1));
    let everywhere = MAPS.map(|map| (map, lines("a")));
    for (map, junk) in everywhere.into_iter().chain([
        ("passwd", lines("::::::")),
        ("passwd", lines("a::1::::")),
        ("group", lines("::")),
        ("group", lines("a::")),
        ("shadow", lines("u0::::::::")),
        ("sshkey", lines("u0:a")),
        ("sshkey", lines("b:a")),
        ("sshkey", format!("u0:[{}]", "'a',".repeat(950_000))),
        ("netgroup", format!("n {}", "! ".repeat(1_900_000))),
        ("netgroup", format!("n {}", "()".repeat(1_900_000))),
    ]) {
        refused(&site, map, |whole| whole.to_owned() + &junk)
            .complains("more than 100000 lines or items");
    }
}
