//! `password_hashes = true`.

use sup_tests::ldap::{Entry, Slapd};
use sup_tests::{Run, Site};

use super::{alice, bob};

const HASH: &str = "$6$salt$Zm9vYmFyYmF6";

fn synced_with_hashes(entries: impl IntoIterator<Item = Entry>) -> Site {
    let slapd = Slapd::holding(entries);
    let site = Site::of_ldap(&slapd.uri());
    let sync = site.configure_source("password_hashes = true").sync();
    sync.succeeds().has_no_complaint().never_shows(HASH);
    site
}

#[test]
fn a_crypt_hash_comes_with_its_ageing() {
    let values = ["{SSHA}c2FsdGVk".into(), format!("{{CrYpT}}{HASH}")];
    let site = synced_with_hashes([alice()
        .with_all("userPassword", values)
        .with("shadowLastChange", "20000")
        .with("shadowMin", "1")
        .with("shadowMax", "90")
        .with("shadowWarning", "7")
        .with("shadowInactive", "-1")]);
    (site.getent(&["shadow", "alice"])).prints(&format!("alice:{HASH}:20000:1:90:7:::\n"));
}

#[test]
fn any_other_value_reaches_no_file() {
    let site = synced_with_hashes([
        alice().with("userPassword", "in-the-clear"),
        bob().with("userPassword", "{SSHA}in-the-clear"),
    ]);
    (site.getent(&["shadow"])).prints("alice:*:::::::\nbob:*:::::::\n");
    for (name, file) in site.files() {
        let text = String::from_utf8_lossy(&file.bytes);
        assert!(!text.contains("in-the-clear"), "{name}");
    }
}

#[test]
fn a_lock_is_kept_under_any_scheme_and_beside_any_other_value() {
    let locked = format!("{{CRYPT}}!{HASH}");
    let slapd = Slapd::holding([
        alice()
            .with("userPassword", &locked)
            .with("shadowLastChange", "0"),
        bob().with("userPassword", "!{SSHA}c2FsdGVk"),
        Entry::user("cy", 20003).with_all("userPassword", [locked, format!("{{CRYPT}}{HASH}")]),
    ]);
    let site = Site::of_ldap(&slapd.uri());
    let sync = site.configure_source("password_hashes = true").sync();
    sync.succeeds().complains("several password hashes");
    (site.getent(&["shadow"])).prints(&format!(
        "alice:!{HASH}:::::::\nbob:!:::::::\ncy:!:::::::\n"
    ));
}

#[test]
fn the_inactive_limit_parks_with_or_without_a_hash_and_a_due_password_does_not() {
    let aged = |name, uid, changed| {
        let user = Entry::user(name, uid).with("userPassword", "{SSHA}c2FsdGVk");
        user.with("shadowLastChange", changed)
            .with("shadowMax", "90")
    };
    let slapd = Slapd::holding([
        aged("due", 20001, "15000"),
        aged("later", 20002, "40000").with("shadowInactive", "7"),
        aged("past", 20003, "15000").with("shadowInactive", "7"),
        aged("reset", 20004, "0").with("shadowInactive", "7"),
    ]);
    let site = Site::of_ldap(&slapd.uri());
    for setting in ["password_hashes = true", ""] {
        site.configure_source(setting)
            .sync()
            .succeeds()
            .has_no_complaint();
        (site.getent(&["shadow"]))
            .prints("due:*:::::::\nlater:*::::::40097:\npast:*::::::1:\nreset:*:::::::\n");
    }
    site.builder(&["explain", "past"])
        .run()
        .says("inactive limit");
    site.configure_source("inactive_limit = false");
    site.builder(&["sync", "--force"]).run().succeeds();
    site.getent(&["shadow", "past"]).prints("past:*:::::::\n");
}
