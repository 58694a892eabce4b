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

use super::{Job, Kind, Subject, Target, TargetError, TargetReport};
use crate::doctor::Chart;
use crate::program::ProgramError;
use crate::store::StoreError;
use crate::text::Printable;
use claims::Claims;
use sacctmgr::Sacctmgr;
use settings::Settings;
use situation::Situation;

pub(super) use names::Label;

pub(super) const KIND: Kind = Kind {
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
    #[error("{0}. Restore it, or remove it and set [target.slurm] adopt")]
    Claims(StoreError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Builder(#[from] Box<crate::error::Error>),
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
    fn announce(&self, job: Job<'_>) -> Result<(), StoreError> {
        Claims::note_lost_groups(job)
    }

    fn apply(&self, job: Job<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let sacctmgr = Sacctmgr::new(&self.0)?;
        let mut situation = Situation::read(&sacctmgr, job)?;
        Ok(rounds::run(&mut situation, &sacctmgr, job, report)?)
    }

    fn examine(&self, job: Job<'_>, chart: &mut Chart) {
        checkup::examine(&self.0, job, chart);
    }

    fn explain(&self, subject: Subject<'_>, job: Job<'_>) -> Vec<String> {
        checkup::explain(&self.0, subject, job)
            .unwrap_or_else(|error| vec![format!("not checked: {error}")])
    }
}
