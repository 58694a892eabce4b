//! The NSS modules that are timed. A further one is a file here and an entry in [`ALL`].
//! SSSD and nscd have daemons to start and warm, so only the suite `daemons` has them.

pub mod cache;
pub mod db;
pub mod empty;
pub mod files;
pub mod nscd;
pub mod sssd;
pub mod sup;

use crate::host::Host;
use crate::population::Population;

pub const ALL: &[Peer] = &[sup::PEER, cache::PEER, db::PEER, files::PEER, empty::PEER];

pub struct Peer {
    /// Its name in nsswitch.conf.
    pub service: &'static str,
    /// The whole line there.
    pub line: &'static str,
    /// Puts the module and its data on the host, and returns the heading of its column.
    pub install: fn(&Host, &Population) -> String,
    /// Whether its answers are to be right.
    pub answers: bool,
}
