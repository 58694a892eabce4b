//! `[target.slurm]`: accounts, associations and admin levels, through `sacctmgr`.
//!
//! The `Roster` is what the directory calls for, the `State` is what slurmdbd has, and the `Claims`
//! say which parts of that are SUP's. `compare` turns the three into steps, and `rounds` takes
//! steps and reads the state back until none is left.

mod checkup;
mod claims;
mod compare;
mod limits;
mod names;
mod obstacles;
mod roster;
mod rounds;
mod sacctmgr;
mod settings;
mod situation;
mod state;
mod step;

use std::time::Duration;

use sup_engine::{
    Checks, Live, Observation, Subject, Target, TargetError, TargetKind, TargetReport,
};
use sup_io::failure::Failure;
use sup_io::subprocess::ProgramError;
use sup_io::text::Printable;
use sup_store::{Key, StoreError, Transaction};

use claims::Claims;
use sacctmgr::Sacctmgr;
use settings::Settings;
use situation::Situation;

pub(super) use names::Label;

pub const KIND: TargetKind = TargetKind {
    name: "slurm",
    keys: &[Settings::KEYS],
    read: |section| Ok(Box::new(Slurm(Settings::read(section)?))),
};

struct Slurm(Settings);

#[derive(Debug, thiserror::Error)]
enum SlurmError {
    #[error("{0}. Install Slurm's commands, or name their folder in [target.slurm] bin_dir")]
    NotInstalled(ProgramError),
    #[error("{0}. Check that slurmdbd and munge are running")]
    NoAnswer(ProgramError),
    #[error("no slurm.conf with a ClusterName was found. Set [target.slurm] slurm_conf or cluster")]
    NoClusterName,
    #[error(
        "slurmdbd knows no cluster {0}. Run `sacctmgr add cluster {0}`, or set [target.slurm] cluster"
    )]
    UnknownCluster(String),
    #[error("sacctmgr listed a line that SUP cannot read, \"{}\". Check its version", Printable(.0))]
    BadLine(String),
    #[error("{0}")]
    NotApplied(String),
    #[error(
        "[target.slurm] deadline, {}, passed before all changes were made",
        humantime::format_duration(*.0)
    )]
    Deadline(Duration),
    #[error("{0}. Restore it, or {reset} and set [target.slurm] adopt", reset = .0.how_to_reset(Key::Slurm))]
    Claims(StoreError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    LocalAccounts(#[from] Failure),
    #[error("the cache is damaged: {0}")]
    Cache(#[from] sup_cache::Error),
}

impl From<ProgramError> for SlurmError {
    fn from(error: ProgramError) -> Self {
        match error {
            ProgramError::Missing(_) => Self::NotInstalled(error),
            _ => Self::NoAnswer(error),
        }
    }
}

impl Target for Slurm {
    fn name(&self) -> &'static str {
        KIND.name
    }

    fn announce(&self, live: Live<'_>, transaction: &mut Transaction) {
        Claims::note_lost_groups(live, transaction);
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let sacctmgr = Sacctmgr::new(&self.0)?;
        let mut situation = Situation::read(&sacctmgr, live)?;
        Ok(rounds::run(&mut situation, &sacctmgr, live, report)?)
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let mut checks = Checks::default();
        checkup::examine(&self.0, live, &mut checks);
        checks.observations
    }

    fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
        checkup::explain(&self.0, subject, live)
            .unwrap_or_else(|error| vec![format!("not checked: {error}")])
    }
}
