//! Why the tree, or one entry of it, was not brought in line, and what to do about it.

use std::time::Duration;

use sup_io::failure::Failure;
use sup_io::text::Printable;
use sup_net::NetError;
use sup_net::ldap::{Fault, LdapError};
use sup_store::LedgerError;

use super::tree::Class;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("{}", in_own_section(.0))]
    Unreachable(LdapError),
    #[error("{}", in_own_section(.0))]
    Connection(#[from] Fault),
    #[error(
        "{} does not exist, or bind_dn may not read it. Create it, or set [target.ldap] {}",
        Printable(.0), .1
    )]
    NoEntry(String, &'static str),
    #[error(
        "{} has its members from the source. Take it out of [target.ldap] {}",
        Printable(.0), .1
    )]
    OwnGroup(String, &'static str),
    #[error("nothing was written, since a mismatch is fatal and {}: {}", Printable(.0), .1)]
    Mismatch(String, SkipReason),
    #[error(
        "{lost} of SUP's {before} accounts in the tree have no user in the cache, more than \
         [target.ldap] max_removed_percent, so none is parked or deleted. If that is right, check \
         `sync --dry-run --force`, and run `sup-builder sync --force`"
    )]
    TooManyLeavers { lost: usize, before: usize },
    #[error("{0}")]
    Refused(String),
    #[error(
        "not done after {}, and the next run goes on from there. Check the server, or raise \
         [target.ldap] deadline",
        humantime::format_duration(*.0)
    )]
    Deadline(Duration),
    #[error(transparent)]
    Net(NetError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    LocalAccounts(#[from] Failure),
    #[error("the cache is damaged: {0}")]
    Cache(#[from] sup_cache::Error),
}

impl From<NetError> for TreeError {
    fn from(error: NetError) -> Self {
        match error {
            NetError::Deadline(limit) => Self::Deadline(limit),
            other => Self::Net(other),
        }
    }
}

/// The remedies are written for the source, which has the same keys.
fn in_own_section(fault: &impl ToString) -> String {
    fault.to_string().replace("[source]", "[target.ldap]")
}

/// Why a person or a group is not in the tree as the cache has them.
#[derive(Debug, thiserror::Error)]
pub enum SkipReason {
    #[error(
        "{} has {held} where SUP has {wanted}. Correct one of them or, once the files have their \
         new owner, set [target.ldap] {key} = \"adopt\"",
        Printable(.dn)
    )]
    Mismatch {
        dn: String,
        held: String,
        wanted: String,
        key: &'static str,
    },
    #[error("the {} {} is held by {}. Renumber or delete that entry", .0.id_attribute(), .1, Printable(.2))]
    IdHeld(Class, u32, String),
    #[error(
        "the gid {} is also that of {}, which would gain or give its rights. Renumber one of them, \
         or list the gid in [target.ldap] allow_gids",
        .0, Printable(.1)
    )]
    GidShared(u32, String),
    #[error("the name is held by {}. Rename or delete that entry", Printable(.0))]
    NameHeld(String),
    #[error("{} and {} carry the same key. Delete it from one of them", Printable(.0), Printable(.1))]
    Twins(String, String),
    #[error(
        "{} holds somebody else's value where SUP's key would go. Delete that value, or set \
         [target.ldap] key_attribute to one that nothing else uses",
        Printable(.0)
    )]
    KeyTaken(String),
    #[error("the NIS schema allows only ASCII in {0}. Change it in the source")]
    NotAscii(&'static str),
}
