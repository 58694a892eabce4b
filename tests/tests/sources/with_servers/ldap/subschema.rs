//! A full read leaves out the names that slapd cannot send, and no others.

use sup_tests::Site;
use sup_tests::ldap::{BASE, Slapd, SlapdSetup};

use super::{alice, bob, synced};

const LOCK: &str = "attributetype ( 2.16.840.1.113730.3.1.610 NAME 'nsAccountLock' \
    SYNTAX 1.3.6.1.4.1.1466.115.121.1.15 )";

fn with_bob_locked() -> SlapdSetup {
    let entries = [alice(), bob().with("nsAccountLock", "true")];
    Slapd::setup().global(LOCK).entries(entries)
}

#[track_caller]
fn assert_only_bob_is_parked(site: &Site) {
    let is_parked = |name| (site.getent(&["passwd", name]).succeeds().stdout).contains("nologin");
    assert_eq!(["alice", "bob"].map(is_parked), [false, true]);
}

#[test]
fn slapd_is_not_asked_for_marks_that_its_schema_lacks() {
    let slapd = with_bob_locked().start();
    assert_only_bob_is_parked(&synced(&slapd));
    assert!(!slapd.log().contains("sambaAcctFlags"));
}

#[test]
fn a_slapd_that_hides_its_schema_is_asked_for_every_mark() {
    let hidden = "access to dn.base=cn=Subschema by * none\naccess to * by * read";
    let slapd = with_bob_locked().global(hidden).start();
    assert_only_bob_is_parked(&synced(&slapd));
    assert!(slapd.log().contains("sambaAcctFlags"));
}

#[test]
fn a_mark_counts_through_a_proxy_whose_schema_lacks_it() {
    let slapd = with_bob_locked().start();
    let behind = format!(
        "moduleload back_ldap\ndatabase ldap\nsuffix ou=people,{BASE}\nuri {}",
        slapd.uri()
    );
    let top = format!("dn: {BASE}\nobjectClass: domain\ndc: example\n\n");
    let proxy = Slapd::setup().global(&format!("{behind}\nsubordinate"));
    assert_only_bob_is_parked(&synced(&proxy.only(&top).start()));
}
