//! Other directories, each played by a slapd that is loaded with its layout.

mod authentik;
mod freeipa;
mod glauth;
mod google;
mod marks;
mod ppolicy;
mod sids;
mod subids;

use sup_tests::Site;
use sup_tests::ldap::{Entry, Slapd, SlapdSetup};

const ATTRIBUTES: &[&str] = &[
    "accountExpires",
    "accountStatus",
    "ak-active",
    "googleAdminCreated",
    "ipaSshPubKey",
    "krb5KDCFlags",
    "krb5ValidEnd",
    "krb5ValidStart",
    "krbPrincipalExpiration",
    "krbTicketFlags",
    "loginActivationTime",
    "loginDisabled",
    "loginExpirationTime",
    "msDS-UserAccountDisabled",
    "nsAccountLock",
    "objectCategory",
    "posixUid",
    "primaryGroupID",
    "sAMAccountName",
    "sambaAcctFlags",
    "sambaKickoffTime",
    "sambaLogonHours",
    "sambaSID",
    "suspended",
    "userAccountControl",
];
const CLASSES: &[&str] = &["user", "group", "nsContainer"];

/// A slapd that knows the names that the other directories use.
fn stand_in() -> SlapdSetup {
    // The arc that RFC 5612 keeps for examples.
    const ARC: &str = "1.3.6.1.4.1.32473";
    const TEXT: &str = "EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15";
    let attributes = (ATTRIBUTES.iter().zip(1..))
        .map(|(name, n)| format!("attributetype ( {ARC}.1.{n} NAME '{name}' {TEXT} )\n"));
    let classes = (CLASSES.iter().zip(1..))
        .map(|(name, n)| format!("objectclass ( {ARC}.2.{n} NAME '{name}' SUP top STRUCTURAL )\n"));
    let schema = String::from_iter(attributes.chain(classes));
    Slapd::setup().rfc2307bis().global(&schema)
}

/// An entry that may have any attribute, with the one that names it.
fn entry(place: &str, classes: &[&str]) -> Entry {
    let (attribute, value) = place.split(',').next().unwrap().split_once('=').unwrap();
    Entry::new(place, &[classes, &["extensibleObject"]].concat()).with(attribute, value)
}

fn site(slapd: &Slapd, settings: &str) -> Site {
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source(settings);
    site
}

#[track_caller]
fn synced(slapd: &Slapd, settings: &str) -> Site {
    let site = site(slapd, settings);
    site.sync().succeeds().has_no_complaint();
    site
}

/// The names of the active users, and of the parked ones.
#[track_caller]
fn active_and_parked(site: &Site) -> [String; 2] {
    let shadow = site.getent(&["shadow"]).succeeds().stdout;
    [false, true].map(|is_parked| {
        let lines = shadow.lines().filter(|it| it.ends_with(":1:") == is_parked);
        Vec::from_iter(lines.map(|line| line.split(':').next().unwrap())).join(" ")
    })
}
