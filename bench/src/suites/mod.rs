//! The suites. A further one is a file here and an entry in [`SUITES`].

mod cron;
mod daemons;
mod deactivation;
mod keys;
mod ldap;
mod ledger;
mod live;
mod load;
mod lock;
mod lookups;
mod nodes;
mod nsswitch;
mod push;
mod receipts;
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
    cron::SUITE,
    live::SUITE,
    nodes::SUITE,
    deactivation::SUITE,
    receipts::SUITE,
    load::SUITE,
];

pub struct Suite {
    /// Selects it on the command line.
    pub name: &'static str,
    pub title: &'static str,
    /// Prints its results.
    pub run: fn(&Population),
}
