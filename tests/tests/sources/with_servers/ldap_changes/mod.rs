//! Syncs that read only what has changed, each held against a site that reads everything.

mod ad;
mod ds389;
mod mirror;
mod openldap;
mod watch;

use std::fs;
use std::process::Command;

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Outcome, Run, Site};

const CHANGES: &str = "changes";
const FULL: &str = "full";
const NOTHING: &str = "nothing";

struct Twins<'a> {
    site: Site,
    oracle: Site,
    /// Gives the same command, where it can reach the server.
    reach: Box<dyn Fn(Command) -> Command + 'a>,
}

impl<'a> Twins<'a> {
    /// Both have synced once.
    fn new(site: impl Fn() -> Site, keys: &str, reach: impl Fn(Command) -> Command + 'a) -> Self {
        let (site, oracle, reach) = (site(), site(), Box::new(reach));
        site.configure_source(keys);
        oracle.configure_source(&format!("change_marker = false\n{keys}"));
        let twins = Self {
            site,
            oracle,
            reach,
        };
        twins.agree_after(FULL);
        twins
    }

    fn of_slapd(slapd: &'a Slapd, keys: &str) -> Self {
        Self::new(|| Site::of_ldap(&slapd.uri()), keys, |it| it)
    }

    #[track_caller]
    fn sync(&self, flags: &[&str]) -> Outcome {
        let arguments = [&["sync", "--json"], flags].concat();
        (self.reach)(self.site.builder(&arguments)).run().succeeds()
    }

    /// Gives how much the site has read.
    #[track_caller]
    fn agree(&self) -> Outcome {
        let outcome = self.sync(&[]).never_shows("change marker has not");
        let oracle = (self.reach)(self.oracle.builder(&["sync"]))
            .run()
            .succeeds();
        let [own, expected] = [&self.site, &self.oracle].map(|it| fs::read(it.cache()).unwrap());
        assert!(own == expected, "{outcome}\nbut in full: {oracle}");
        outcome
    }

    #[track_caller]
    fn agree_after(&self, read: &str) -> Outcome {
        let outcome = self.agree();
        assert_eq!(outcome.json()["read"], read, "{outcome}");
        outcome
    }

    /// The change must show in the cache.
    #[track_caller]
    fn publish(&self, read: &str, change: &str) {
        let outcome = self.agree();
        let said = ["read", "result"].map(|key| outcome.json()[key].clone());
        assert_eq!(said, [read, "published"], "{change}\n{outcome}");
    }

    #[track_caller]
    fn full_read_finds_nothing(&self) {
        let outcome = self.sync(&["--full"]).never_shows("change marker has not");
        let said = ["read", "result"].map(|key| outcome.json()[key].clone());
        assert_eq!(said, [FULL, "unchanged"]);
    }
}

/// `place` is under [`BASE`], as in the others.
fn edit(place: &str, how: &str, attribute: &str, value: &str) -> String {
    format!("dn: {place},{BASE}\nchangetype: modify\n{how}: {attribute}\n{attribute}: {value}\n\n")
}

fn set(place: &str, attribute: &str, value: &str) -> String {
    edit(place, "replace", attribute, value)
}

fn member(group: &str, how: &str, place: &str) -> String {
    edit(group, how, "member", &format!("{place},{BASE}"))
}

fn delete(place: &str) -> String {
    format!("dn: {place},{BASE}\nchangetype: delete\n\n")
}

fn rename(from: &str, to: &str) -> String {
    let to = format!("{to},{BASE}");
    let (name, parent) = to.split_once(',').unwrap();
    format!(
        "dn: {from},{BASE}\nchangetype: modrdn\nnewrdn: {name}\ndeleteoldrdn: 1\nnewsuperior: {parent}\n\n"
    )
}

/// Under `ou=people`, and enough that no case meets the guard.
fn bystanders() -> Vec<Entry> {
    sup_tests::ldap::numbered_users(40)
}

fn group_of(name: &str, gid: u32, members: &[&str]) -> Entry {
    let members = members.iter().map(|it| format!("{it},{BASE}"));
    Entry::group(name, gid)
        .with_all("objectClass", ["groupOfNames", "posixGroup"])
        .with_all("member", members)
}
