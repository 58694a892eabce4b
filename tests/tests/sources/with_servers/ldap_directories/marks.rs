//! The marks of a disabled user that count under plain RFC 2307.

use sup_tests::Run;
use sup_tests::ldap::Entry;

use super::{active_and_parked, entry, site, stand_in, synced};

/// An attribute, a value that leaves a user active, and one that parks them.
const MARKS: &[[&str; 3]] = &[
    ["ak-active", "TRUE", "FALSE"],
    ["accountStatus", "active", "inactive"],
    ["nsAccountLock", "false", "True"],
    ["userAccountControl", "66048", "66050"],
    ["userAccountControl", "512", "garbled"],
    [
        "accountExpires",
        "9223372036854775807",
        "132000000000000000",
    ],
    ["pwdAccountLockedTime", "20240101000000Z", "000001010000Z"],
    [
        "krbPrincipalExpiration",
        "19700101000000Z",
        "20200101000000Z",
    ],
    ["krbTicketFlags", "128", "192"],
    ["krb5KDCFlags", "126", "254"],
    ["krb5ValidStart", "20200101000000Z", "20990101000000Z"],
    ["krb5ValidEnd", "20990101000000Z", "20200101000000Z"],
    ["msDS-UserAccountDisabled", "FALSE", "TRUE"],
    ["sambaAcctFlags", "[UL         ]", "[DU         ]"],
    ["sambaKickoffTime", "2147483647", "1577836800"],
    [
        "sambaLogonHours",
        "000000000000000000000000000000000000000001",
        "000000000000000000000000000000000000000000",
    ],
    ["loginDisabled", "FALSE", "TRUE"],
    ["loginActivationTime", "20200101000000Z", "20990101000000Z"],
    ["loginExpirationTime", "20990101000000Z", "20200101000000Z"],
];

#[test]
fn every_unambiguous_mark_parks_and_its_opposite_does_not() {
    let users = MARKS
        .iter()
        .zip(0..)
        .flat_map(|([mark, active, parked], n)| {
            [
                Entry::user(&format!("a{n:02}"), 20_000 + n).with(mark, active),
                Entry::user(&format!("p{n:02}"), 21_000 + n).with(mark, parked),
            ]
        });
    let slapd = stand_in().global("moduleload ppolicy").entries(users);
    let slapd = slapd.start();
    let site = synced(&slapd, "");
    let all =
        |prefix| Vec::from_iter((0..MARKS.len()).map(|n| format!("{prefix}{n:02}"))).join(" ");
    assert_eq!(active_and_parked(&site), ["a", "p"].map(all));
    let explanation = site.builder(&["explain", "p02"]).run();
    explanation.says("parked, since the source marks them inactive, by nsAccountLock");
}

#[test]
fn an_end_that_cannot_be_read_refuses_the_user() {
    let bob = Entry::user("bob", 20002).with("accountExpires", "soon");
    let slapd = stand_in()
        .entries([Entry::user("alice", 20001), bob])
        .start();
    let site = site(&slapd, "");
    site.sync().succeeds().complains("expiry in accountExpires");
    assert_eq!(active_and_parked(&site), ["alice", ""]);
}

#[test]
fn a_domain_that_hides_who_is_disabled_is_warned_about() {
    let alice = entry("cn=alice,ou=people", &["user"])
        .with("objectCategory", "person")
        .with("sAMAccountName", "alice")
        .with("uidNumber", "20001");
    let slapd = stand_in().entries([alice]).start();
    let site = site(&slapd, "schema = 'ad'\nid_mapping = 'attributes'");
    site.sync()
        .succeeds()
        .complains("userAccountControl is hidden");
    assert_eq!(active_and_parked(&site), ["alice", ""]);
}
