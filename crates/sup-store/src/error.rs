use std::io;
use std::path::{Path, PathBuf};

use sup_cache::Flaw;
use sup_io::failure::Classified;

use crate::key::Key;
use crate::ledger_error::LedgerError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another sync is already running on {}. Wait for it to end", .0.display())]
    Busy(PathBuf),
    #[error("cannot {action} {}: {cause}{}", .path.display(), remedy(.cause))]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("there is no cache at {}. Run `sup-builder sync`", .0.display())]
    NoCache(PathBuf),
    #[error("{} is unusable: {flaw}. Run `sup-builder sync` to replace it", .path.display())]
    Flawed { path: PathBuf, flaw: Flaw },
    #[error("{} is not as it should be: {why}. Run `sup-builder sync` to replace it", .path.display())]
    NotServed { path: PathBuf, why: &'static str },
    #[error("{} is damaged, so there is no going back to it: {flaw}", .path.display())]
    KeptIsFlawed { path: PathBuf, flaw: Flaw },
    #[error("{} is damaged, or of a later release. The next sync replaces it", .0.display())]
    BadRecord(PathBuf),
    #[error("the entry `{key}` of {} is damaged, or of a later release", .path.display())]
    BadEntry { path: PathBuf, key: Key },
    #[error("{} is damaged, or of a later release", .0.display())]
    BadFile(PathBuf),
    #[error(
        "{} is damaged or lost, and so are its copy and the cache, so SUP cannot tell who is locked and publishes \
         nothing. Restore a backup. Or run `sup-builder state reset overrides`, which forgets every lock \
         and grant, and lock those again whom `sup-builder log` names",
        .0.display()
    )]
    BadOverrides(PathBuf),
    #[error("{} is from a later release of SUP. Upgrade sup-builder", .0.display())]
    LaterState(PathBuf),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded => ". The cache is unchanged. Free some space and run again",
        PermissionDenied => ". Run as root, or set SUP_DIR to a folder of yours",
        ReadOnlyFilesystem => ". Mount it writable, or set SUP_DIR to another folder",
        _ => "",
    }
}

/// For `map_err`.
pub(crate) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    let path = path.into();
    move |cause| StoreError::Io {
        action,
        path,
        cause,
    }
}

impl Classified for StoreError {}

impl StoreError {
    /// Whether an entry's value is lost, as opposed to out of reach for now.
    pub fn is_damaged_entry(&self) -> bool {
        matches!(self, Self::BadEntry { .. } | Self::BadFile(_))
    }

    /// The end of a remedy, for a damaged entry that the admin can do without.
    pub fn how_to_reset(&self, key: Key) -> String {
        let what = if matches!(self, Self::BadFile(_)) {
            "file"
        } else {
            "entry"
        };
        format!("remove that {what} with `sup-builder state reset {key}`")
    }
}
