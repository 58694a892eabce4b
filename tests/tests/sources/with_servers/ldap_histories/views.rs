//! The sites that follow a history.

use std::collections::BTreeSet;
use std::fs;

use sup_tests::Site;
use sup_tests::ldap::BASE;

use super::changes::BALLAST;
use super::servers::{Dialect, Server};
use super::tree::inside;

/// What a full read says when it finds that the deltas have missed something.
const MISSED: &str = "change marker has not";

#[derive(Clone, Copy, Debug)]
pub enum View {
    WholeSuffix,
    /// With a `user_filter` and an `access_filter`, and no ledger.
    SeveralBases,
    /// One subtree, and a group in `access_filter`.
    ByMemberOf,
}

impl View {
    pub const ALL: [Self; 3] = [Self::WholeSuffix, Self::SeveralBases, Self::ByMemberOf];

    fn settings(self, dialect: Dialect) -> String {
        let [staff, guests, teams] = ["ou=staff", "ou=guests", "ou=teams"].map(inside);
        let class = dialect.user_class();
        // Samba sends ranges only when it is asked to.
        let ranges = match dialect {
            Dialect::Ad => "attributes.member_dns = ['member;range=0-1', 'member']",
            _ => "",
        };
        match self {
            Self::WholeSuffix => String::new(),
            Self::SeveralBases => format!(
                "user_base = ['{staff}', '{guests}?one', '{teams}']\n\
                 group_base = ['{teams}', '{guests}']\n{ranges}\n\
                 user_filter = '(&(objectClass={class})(!(title=gone)))'\n\
                 access_filter = '(departmentNumber=hpc)'\n[accounts]\nledger = false"
            ),
            Self::ByMemberOf => format!(
                "user_base = 'ou=site,{BASE}'\ngroup_base = 'ou=site,{BASE}'\n\
                 access_filter = '(memberOf=cn=cluster,{teams})'"
            ),
        }
    }
}

/// Two sites with the same settings, but for how they read.
pub struct Pair {
    pub view: View,
    by_deltas: Site,
    in_full: Site,
}

impl Pair {
    pub fn new(view: View, server: &dyn Server) -> Self {
        let dialect = server.dialect();
        let (keys, settings) = (dialect.key_attribute(), view.settings(dialect));
        let [by_deltas, in_full] = ["", "change_marker = false"].map(|way| {
            let site = server.site();
            site.configure_source(&format!(
                "{way}\nattributes.ssh_keys = '{keys}'\n{settings}\n\
                 [guard]\nmax_removed_percent = 100"
            ));
            site
        });
        Self {
            view,
            by_deltas,
            in_full,
        }
    }

    /// Gives whether it was a delta, by what the server has sent and not by what SUP says.
    pub fn sync_and_compare(&self, server: &dyn Server) -> bool {
        let (view, sites) = (self.view, [&self.by_deltas, &self.in_full]);
        let [(outcome, bytes), (oracle, oracles_bytes)] = sites.map(|site| {
            let before = server.traffic();
            let outcome = server.run(site, &["sync"]).succeeds();
            (outcome, server.traffic() - before)
        });
        assert!(oracles_bytes > BALLAST, "{view:?}: no full read: {oracle}");
        let [got, wanted] = sites.map(|site| fs::read(site.cache()).unwrap());
        if got != wanted {
            let [got, wanted] = sites.map(lines);
            let (wrong, missing) = (&got - &wanted, &wanted - &got);
            panic!(
                "{view:?}: the deltas gave {wrong:#?} and not {missing:#?}\n{outcome}\n{oracle}"
            );
        }
        outcome.never_shows(MISSED);
        bytes < BALLAST
    }

    /// The mirror can be wrong where the cache does not show it yet.
    pub fn check_mirror(&self, server: &dyn Server) {
        let outcome = server.run(&self.by_deltas, &["sync", "--full"]);
        outcome.succeeds().never_shows(MISSED);
        server.run(&self.in_full, &["sync"]).succeeds();
    }
}

fn lines(site: &Site) -> BTreeSet<String> {
    let maps = [
        &["passwd"][..],
        &["shadow"],
        &["group"],
        &["netgroup", "hosts"],
    ];
    let text = maps.map(|it| site.getent(it).stdout).concat();
    text.lines().map(String::from).collect()
}
