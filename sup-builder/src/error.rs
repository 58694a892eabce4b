//! Why a command failed, and the exit status that says so.

use std::io;
use std::time::Duration;

use crate::admit::AdmitError;
use crate::config::ConfigError;
use crate::findings::IdField;
use crate::guard::Objection;
use crate::ledger::{LedgerError, ReleaseError};
use crate::node::NodeError;
use crate::quota::Excess;
use crate::receiver::ReceiverError;
use crate::remote::http::HttpError;
use crate::remote::ldap::LdapError;
use crate::remote::s3::S3Error;
use crate::snapshot::SnapshotError;
use crate::source::{FilesError, GoogleError, MapError, ScimError, WaldurError};
use crate::store::StoreError;
use crate::text::counted;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error(transparent)]
    Google(#[from] GoogleError),
    #[error(transparent)]
    Waldur(#[from] WaldurError),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error(transparent)]
    Ldap(#[from] LdapError),
    #[error(transparent)]
    Map(#[from] MapError),
    #[error(transparent)]
    S3(#[from] S3Error),
    #[error(transparent)]
    Scim(#[from] ScimError),
    #[error("the source has {0}")]
    Excess(#[from] Excess),
    #[error(transparent)]
    Receiver(#[from] ReceiverError),
    #[error("`serve` needs [source] type = \"scim-push\". Other sources are read by `sync`")]
    NotPushed,
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(
        "the source was not read within the deadline of {}. Check the server, or raise [source] deadline",
        humantime::format_duration(*.0)
    )]
    Deadline(Duration),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Admit(#[from] AdmitError),
    #[error(transparent)]
    Release(#[from] ReleaseError),
    #[error("there is no ledger yet. The first `sup-builder sync` or `ids import` makes it")]
    NoLedger,
    #[error(
        "the previous generation gives {0} {1} to \"{2}\", but it has since been released and belongs to somebody else. Mend the source and sync instead"
    )]
    HandedOn(IdField, u32, String),
    #[error("cannot import {file}: {cause}. Nothing was imported")]
    Import {
        file: String,
        cause: Box<dyn std::error::Error>,
    },
    #[error("cannot set up for network requests: {0}")]
    Runtime(io::Error),
    #[error("the configuration has no [target.kubernetes]. Add it, with `namespaces`")]
    NoKubernetesTarget,
    #[error("cannot read {path}, so a clash with a local account would go unseen: {cause}")]
    LocalAccounts {
        path: &'static str,
        cause: io::Error,
    },
    #[error(transparent)]
    Nesting(#[from] crate::nesting::TooManyMemberships),
    #[error("cannot build the cache: {0}")]
    Encode(#[from] sup_cache::WriteError),
    #[error("the new cache failed its own check, which is a bug in SUP: {0}")]
    BuiltBadCache(sup_cache::Flaw),
    #[error("{} refused, so --strict publishes nothing", counted(*.0, "record"))]
    Strict(usize),
    #[error(
        "the guard refused this run: {}. The cache is unchanged. Check the source and \
         `sync --dry-run`; if the change is intended, run `sync --force` once",
        .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    )]
    Guard(Vec<Objection>),
    #[error(
        "the rollback of {0} holds, so no change and no revocation is published. Check the \
         source and `sync --dry-run`, then run `sync --force` once"
    )]
    Held(jiff::Timestamp),
    #[error("there is nothing earlier to go back to: only one previous generation is kept")]
    NothingEarlier,
    #[error("{}", .0.join("\nerror: "))]
    Unhealthy(Vec<String>),
    #[error("cannot listen for signals: {0}")]
    Signals(io::Error),
    #[error("the cache is up to date, but {0}. The next run tries again")]
    Targets(String),
    #[error(transparent)]
    Node(#[from] NodeError),
    #[error("this host's own files are as they should be, but not every user's: {0}")]
    KeyFiles(String),
    #[error("doctor found {}", counted(*.0, "problem"))]
    Ailing(usize),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// As with `getent`, only the exit status says so.
    #[error("no such entry")]
    NoSuchKey,
}

impl Error {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Config(_) | Self::NoSuchKey | Self::NoKubernetesTarget | Self::NotPushed => 2,
            Self::Guard(_) | Self::Held(_) => 3,
            Self::Targets(_) | Self::KeyFiles(_) => 4,
            _ => 1,
        }
    }
}

/// Only the builder's own output is read without a `LiveCache` to blame.
impl From<sup_cache::Error> for Error {
    fn from(error: sup_cache::Error) -> Self {
        Self::BuiltBadCache(error.into())
    }
}
