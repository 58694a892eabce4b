//! A peer on its host, with its daemon running if it has one.

use sup_tests::ldap::Slapd;

use crate::daemon::Daemon;
use crate::host::Host;
use crate::peers::{Peer, nscd, sssd};
use crate::population::{Population, User};

#[derive(Clone, Copy)]
pub enum Cache<'a> {
    None,
    Nscd,
    WarmSssd,
    /// With the directory that each lookup is to reach.
    ColdSssd(&'a Slapd),
}

pub struct Column<'a> {
    /// In the chart.
    pub name: &'static str,
    /// In the table.
    pub heading: String,
    pub peer: &'static Peer,
    pub cache: Cache<'a>,
    /// Declared before the host, so that it ends before its files are removed.
    daemon: Option<Daemon>,
    pub host: Host,
}

impl<'a> Column<'a> {
    pub fn module(name: &'static str, peer: &'static Peer, population: &Population) -> Self {
        let host = Host::new(peer.line);
        Self {
            name,
            heading: (peer.install)(&host, population),
            peer,
            cache: Cache::None,
            daemon: None,
            host,
        }
    }

    /// The same host and daemon, with the line of `peer` in nsswitch.conf.
    pub fn reordered(&self, name: &'static str, peer: &'static Peer) -> Self {
        Self {
            name,
            heading: format!("{}, first", self.heading),
            peer,
            cache: self.cache,
            daemon: None,
            host: self.host.with_services(peer.line),
        }
    }

    pub fn nscd(name: &'static str, backend: &'static Peer, population: &Population) -> Self {
        let mut column = Self::module(name, backend, population);
        column.heading = format!("nscd {}, warm", nscd::version());
        column.cache = Cache::Nscd;
        column.daemon = Some(nscd::start(&column.host));
        column
    }

    pub fn sssd(
        name: &'static str,
        cache: Cache<'a>,
        population: &Population,
        directory: &Slapd,
        probe: &User,
    ) -> Self {
        let mut column = Self::module(name, &sssd::PEER, population);
        column.heading = name.replace("SSSD", &column.heading);
        column.cache = cache;
        column.daemon = Some(sssd::start(&column.host, directory, &probe.name));
        column
    }
}
