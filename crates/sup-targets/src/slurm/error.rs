//! Why Slurm was not brought in line, and what to do about it.

use std::time::Duration;

use sup_io::failure::Failure;
use sup_io::subprocess::ProgramError;
use sup_io::text::Printable;
use sup_store::{Key, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    #[error("{0}. Install Slurm's commands, or name their folder in [target.slurm] bin_dir")]
    NotInstalled(ProgramError),
    #[error("{0}. Check that slurmdbd and munge are running")]
    NoAnswer(ProgramError),
    #[error(
        "{0}. Check that slurmctld is running, and that [target.slurm] bin_dir has that command"
    )]
    Controller(ProgramError),
    #[error("slurmctld is not running, so SUP can neither hold nor release a job. Start it")]
    ControllerDown,
    #[error("a later run has more urgent changes")]
    Superseded,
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
    #[error(
        "SUP's record of what it made in Slurm is lost or out of date, so it would never remove \
         {users}. Run `sup-builder restore` on the newest backup, or set [target.slurm] adopt = {accounts} \
         and read `sup-builder sync --dry-run`; an account whose members were added by hand goes \
         in [target.slurm] disown instead"
    )]
    LostOwnership { users: String, accounts: String },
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
