//! `[target.ldap]`: accounts and groups in an OpenLDAP tree that others write to as well.
//!
//! The `Roster` is what the cache calls for, and the `Tree` is a copy of what the server has.
//! `matching` ties the two together by the keys in `marks`. A `Pass` then makes its writes one by
//! one, to the server and to the copy, so a dry run and a refused write both leave the later
//! decisions right. Nothing is remembered outside the tree.

mod accounts;
mod departures;
mod groups;
mod handover;
mod identity;
mod journal;
mod lists;
mod locks;
mod marks;
mod matching;
mod pass;
mod renames;
mod roster;
mod settings;
mod survey;
mod tree;

use std::time::Duration;

use sup_engine::{Live, Observation, Subject, Target, TargetError, TargetKind, TargetReport};
use sup_io::failure::Failure;
use sup_io::text::Printable;
use sup_net::NetError;
use sup_net::ldap::{Fault, LdapError, Server};
use sup_store::LedgerError;

use journal::{Journal, Obstacle};
use pass::Pass;
use roster::Roster;
use settings::Settings;
use survey::Survey;
use tree::Class;

pub const KIND: TargetKind = TargetKind {
    name: "ldap",
    keys: &[Server::KEYS, Settings::KEYS],
    read: |section| Ok(Box::new(Ldap(Settings::read(section)?))),
};

struct Ldap(Settings);

#[derive(Debug, thiserror::Error)]
enum TreeError {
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
    Mismatch(String, Obstacle),
    #[error(
        "{lost} of SUP's {before} accounts in the tree have no user in the cache, more than \
         [target.ldap] max_removed_percent, so none is parked or deleted. If that is right, run \
         `sup-builder sync --force`"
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

impl Ldap {
    fn reconcile(&self, live: Live<'_>, journal: &mut Journal) -> Result<(), TreeError> {
        let (settings, roster) = (&self.0, Roster::new(&self.0, live)?);
        let work = async {
            let survey = Survey::take(settings, &roster).await?;
            Pass::new(settings, &roster, survey, live, journal)
                .run()
                .await
        };
        (settings.server.limits).run(work)
    }
}

impl Target for Ldap {
    fn name(&self) -> &'static str {
        KIND.name
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let mut journal = Journal::default();
        let outcome = self.reconcile(live, &mut journal);
        journal.report(report);
        Ok(outcome?)
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let if_well = format!("{} agrees with the cache", Printable(&self.0.base));
        self.check_by_dry_run(live, &if_well)
    }

    fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
        let mut journal = Journal::default();
        if let Err(error) = self.reconcile(live, &mut journal) {
            return vec![format!("not checked: {error}")];
        }
        match subject {
            Subject::User(name) => journal.about(Class::Account, name),
            Subject::Group(name) => journal.about(Class::Group, name),
        }
    }
}
