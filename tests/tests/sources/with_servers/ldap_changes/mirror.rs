//! The stored mirror: what it holds, who may change it, and what happens when it is damaged.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sup_tests::ldap::{Entry, Slapd, SlapdSetup};

use super::*;

const ANN: &str = "uid=ann,ou=people";
const FILES: [&str; 2] = ["var/state/mirror", "var/state/mirror-journal"];

fn setup() -> SlapdSetup {
    let ann = Entry::user("ann", 20001).with_all("userPassword", ["in the clear", "{CRYPT}$6$a$b"]);
    (Slapd::setup().with_change_marker())
        .entries([ann])
        .entries(bystanders())
}

fn files(site: &Site) -> [Vec<u8>; 2] {
    FILES.map(|it| fs::read(site.path(it)).unwrap())
}

#[test]
fn a_damaged_or_mismatched_file_costs_a_full_read_and_an_older_journal_does_not() {
    let slapd = setup().start();
    let (twins, mut round) = (Twins::of_slapd(&slapd, ""), 0);
    let mut change = |read| {
        round += 1;
        slapd.modify(&set(&format!("uid=user{round},ou=people"), "gecos", "new"));
        twins.publish(read, &format!("round {round}"));
    };
    for (place, name) in FILES.into_iter().enumerate() {
        let damages: [fn(&mut Vec<u8>); 3] = [|it| it[100] ^= 1, |it| _ = it.pop(), Vec::clear];
        for damage in damages {
            let mut bytes = files(&twins.site)[place].clone();
            damage(&mut bytes);
            twins.site.write(name, bytes);
            change(FULL);
        }
    }
    let [_, older] = files(&twins.site);
    change(CHANGES);
    twins.site.write(FILES[1], &older);
    change(CHANGES);
    twins.full_read_finds_nothing();
    twins.site.write(FILES[1], &older);
    change(FULL);
}

#[test]
fn only_a_real_sync_writes_it_and_one_change_only_its_journal() {
    let slapd = setup().start();
    let twins = Twins::of_slapd(&slapd, "password_hashes = true");
    let (site, before) = (&twins.site, files(&twins.site));
    for name in FILES {
        assert_eq!(
            site.path(name).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    let stored = String::from_utf8_lossy(&before[0]);
    assert!(stored.contains("$6$a$b") && !stored.contains("in the clear"));

    slapd.modify(&set(ANN, "loginShell", "/bin/sh"));
    assert_eq!(twins.sync(&["--dry-run"]).json()["read"], FULL);
    site.builder(&["explain", "ann"]).run().succeeds();
    site.builder(&["doctor"]).run();
    assert!(files(site) == before);
    site.sync().succeeds().says("Read only what has changed");
    assert!(files(site)[0] == before[0]);
    assert_eq!(twins.sync(&["--force"]).json()["read"], FULL);

    site.configure_source("change_marker = false");
    assert_eq!(twins.sync(&[]).json()["read"], FULL);
    assert!(FILES.iter().all(|it| !site.path(it).exists()));
}

#[test]
fn a_full_read_names_what_the_feed_has_missed_while_it_moved() {
    // Ann's shell shows only while another entry says so.
    let rules = format!(
        "access to dn.exact={ANN},{BASE} attrs=loginShell by set=\"[ou=groups,{BASE}]/description & [on]\" read by * none\n\
         access to * by * read"
    );
    let slapd = setup().database(&rules).start();
    slapd.modify(&set(ANN, "loginShell", "/bin/false"));
    let twins = Twins::of_slapd(&slapd, "");
    slapd.modify(&set("ou=groups", "description", "on"));
    assert_eq!(twins.sync(&[]).json()["read"], CHANGES);
    slapd.modify(&set("uid=user1,ou=people", "gecos", "new"));
    (twins.sync(&["--full"]))
        .complains("1 of its entries")
        .complains(&format!("such as {ANN}"));
    twins.agree_after(FULL);
    let reset = ["state", "reset", "marker-distrust"];
    twins.site.builder(&reset).run().succeeds();
    twins.agree_after(FULL);
    twins.agree_after(NOTHING);
}

#[test]
fn the_mirror_goes_when_the_source_is_no_longer_ldap() {
    let slapd = setup().start();
    let site = Site::of_ldap(&slapd.uri());
    site.sync().succeeds();
    assert!(FILES.iter().all(|it| site.path(it).exists()));
    site.write("sup.toml", "[source]\ntype = 'files'\ndir = 'source'\n")
        .map("passwd", "ann:x:20001:30000:ann:/home/ann:/bin/sh\n");
    site.builder(&["sync", "--force"]).run().succeeds();
    assert!(!FILES.iter().any(|it| site.path(it).exists()));
}
