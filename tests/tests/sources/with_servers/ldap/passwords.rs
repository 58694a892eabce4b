//! `password_hashes = true`.

use sup_tests::Site;
use sup_tests::ldap::{Entry, Slapd};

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
