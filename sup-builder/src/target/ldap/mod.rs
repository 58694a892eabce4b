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

use super::{Job, Kind, Subject, Target, TargetError, TargetReport};
use crate::doctor::Chart;
use crate::error::Error;
use crate::remote::ldap::{Fault, LdapError, Server};
use crate::text::Printable;
use journal::{Journal, Obstacle};
use pass::Pass;
use roster::Roster;
use settings::Settings;
use survey::Survey;
use tree::Class;

pub(super) const KIND: Kind = Kind {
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
    Builder(Box<Error>),
    #[error("the cache is damaged: {0}")]
    Cache(#[from] sup_cache::Error),
}

impl From<Error> for TreeError {
    fn from(error: Error) -> Self {
        match error {
            Error::Deadline(limit) => Self::Deadline(limit),
            other => Self::Builder(other.into()),
        }
    }
}

/// The remedies are written for the source, which has the same keys.
fn in_own_section(fault: &impl ToString) -> String {
    fault.to_string().replace("[source]", "[target.ldap]")
}

impl Ldap {
    fn reconcile(&self, job: Job<'_>, journal: &mut Journal) -> Result<(), TreeError> {
        let (settings, roster) = (&self.0, Roster::new(&self.0, job)?);
        let work = async {
            let survey = Survey::take(settings, &roster).await?;
            Pass::new(settings, &roster, survey, job, journal)
                .run()
                .await
        };
        (settings.server.limits).run(async { Ok(work.await) })?
    }
}

impl Target for Ldap {
    fn apply(&self, job: Job<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let mut journal = Journal::default();
        let outcome = self.reconcile(job, &mut journal);
        journal.report(report);
        Ok(outcome?)
    }

    fn examine(&self, job: Job<'_>, chart: &mut Chart) {
        let if_well = format_args!("{} agrees with the cache", Printable(&self.0.base));
        chart.check_target(KIND.name, if_well, |report| self.apply(job, report));
    }

    fn explain(&self, subject: Subject<'_>, job: Job<'_>) -> Vec<String> {
        let mut journal = Journal::default();
        if let Err(error) = self.reconcile(job, &mut journal) {
            return vec![format!("not checked: {error}")];
        }
        match subject {
            Subject::User(name) => journal.about(Class::Account, name),
            Subject::Group(name) => journal.about(Class::Group, name),
        }
    }
}
