//! Why a command failed, and the exit status that says so.

use std::io;
use std::path::PathBuf;

use sup_config::ConfigError;
use sup_engine::{RequestError, RunError};
use sup_fleet::SnapshotError;
use sup_io::failure::{Class, Failure};
use sup_io::text::counted;
use sup_node::NodeError;
use sup_policy::ledger::ReleaseError;
use sup_store::{LedgerError, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("`serve` needs [source] type = \"scim-push\". Other sources are read by `sync`")]
    NotPushed,
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Release(#[from] ReleaseError),
    #[error("there is no ledger yet. The first `sup-builder sync` or `ids import` makes it")]
    NoLedger,
    #[error("cannot import {file}: {cause}. Nothing was imported")]
    Import {
        file: String,
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    #[error("the configuration has no [target.kubernetes]. Add it, with `namespaces`")]
    NoKubernetesTarget,
    #[error("{}", .0.join("\nerror: "))]
    Unhealthy(Vec<String>),
    #[error("cannot listen for signals: {0}")]
    Signals(io::Error),
    #[error(transparent)]
    Node(#[from] NodeError),
    #[error("this host's files are set up, but the cache's users do not resolve: {0}")]
    Unresolved(String),
    #[error("this host's own files are as they should be, but not every user's: {0}")]
    KeyFiles(String),
    #[error("all is done but for the {0}: {1}")]
    AllBut(&'static str, String),
    #[error(
        "{0} has a cache. In an image it would let in people who have left since. If this is the image's \
         chroot, run `sup-builder teardown`, delete that folder, and try again. On a real host, leave out --image"
    )]
    CacheInImage(PathBuf),
    #[error(
        "the change is on record but not in effect on this host, which has no sound cache or no copy of the \
         directory. Run `sup-builder sync`"
    )]
    OverrideWaits,
    #[error(
        "the cache is up to date, but no target follows until a sync can load the configuration: {0}"
    )]
    NoTargetFollows(Box<Self>),
    #[error("{0}")]
    NoFleet(&'static str),
    #[error("{0}")]
    Behind(String),
    #[error("no key is known for {0}. See `sup-builder fleet`")]
    NotKnown(String),
    #[error("the change is in effect on this host, but not confirmed by every node: {0}")]
    Unconfirmed(Box<Self>),
    #[error("{0}")]
    Usage(String),
    #[error("doctor found {}", counted(*.0, "problem"))]
    Problems(usize),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// As with `getent`, only the exit status says so.
    #[error("no such entry")]
    NoSuchKey,
}

impl Error {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::NoSuchKey | Self::NoKubernetesTarget | Self::NotPushed => 2,
            Self::Run(RunError::Request(RequestError::Local(_) | RequestError::Unknown(_))) => 2,
            Self::NoFleet(_) | Self::NotKnown(_) | Self::Usage(_) => 2,
            Self::NoTargetFollows(_) | Self::Unconfirmed(_) => 4,
            _ if self.class() == Class::Configuration => 2,
            Self::Run(error)
                if matches!(
                    error.cause(),
                    RunError::Guard(..) | RunError::SourceRefused(_) | RunError::Held(_)
                ) =>
            {
                3
            }
            Self::Run(RunError::Targets(_) | RunError::TargetsInDryRun(_))
            | Self::KeyFiles(_)
            | Self::AllBut(..)
            | Self::Unresolved(_) => 4,
            _ => 1,
        }
    }

    pub fn class(&self) -> Class {
        match self {
            Self::Config(_) => Class::Configuration,
            Self::Run(RunError::Upstream(failure)) => failure.class(),
            _ => Class::Fatal,
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Run(failure.into())
    }
}

impl From<sup_cache::Error> for Error {
    fn from(error: sup_cache::Error) -> Self {
        Self::Run(error.into())
    }
}
