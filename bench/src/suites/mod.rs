//! The suites. A further one is a file here and an entry in [`SUITES`].

mod daemons;
mod keys;
mod ldap;
mod ledger;
mod lock;
mod lookups;
mod nsswitch;
mod push;
mod scale;
mod scim;
mod slurm;
mod snapshot;

use crate::population::Population;

pub const SUITES: &[Suite] = &[
    lookups::SUITE,
    nsswitch::SUITE,
    daemons::SUITE,
    ldap::SUITE,
    scale::SUITE,
    scim::SUITE,
    push::SUITE,
    ledger::SUITE,
    lock::SUITE,
    keys::SUITE,
    slurm::SUITE,
    snapshot::SUITE,
];

pub struct Suite {
    /// Selects it on the command line.
    pub name: &'static str,
    pub title: &'static str,
    /// Prints its results.
    pub run: fn(&Population),
}
