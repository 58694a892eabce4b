//! The LDAP source against a real slapd.

mod attributes;
mod binds;
mod filters;
mod groups;
mod identities;
mod limits;
mod marker;
mod netgroups;
mod outages;
mod passwords;
mod pins;
mod progress;
mod searches;
mod side_by_side;
mod subschema;
mod tls;
mod torn_reads;
mod users;

use sup_tests::Site;
use sup_tests::ldap::{Entry, Slapd, numbered_users};

fn alice() -> Entry {
    Entry::user("alice", 20001)
}

fn bob() -> Entry {
    Entry::user("bob", 20002)
}

/// A site that has read these entries without a warning.
#[track_caller]
fn synced(slapd: &Slapd) -> Site {
    let site = Site::of_ldap(&slapd.uri());
    site.sync().succeeds().has_no_complaint();
    site
}

/// 1,500 users, which make three pages and about 250 KB, under these `limits`.
fn large_directory(limits: &str) -> Slapd {
    let setup = Slapd::setup().database(&format!("limits * {limits}"));
    setup.entries(numbered_users(1500)).start()
}

/// The names in a database, as `getent` lists them.
#[track_caller]
fn names(site: &Site, database: &str) -> Vec<String> {
    let listed = site.getent(&[database]).succeeds().stdout;
    let names = listed.lines().map(|line| line.split(':').next().unwrap());
    names.map(String::from).collect()
}
