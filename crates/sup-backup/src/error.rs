use std::io;
use std::path::PathBuf;

use sup_fleet::publisher::succession::Unavailable;
use sup_io::failure::{Classified, Failure};

use crate::file::Flaw;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("no backup was written, since the state is not sound or cannot be read: {0}")]
    Unsound(Failure),
    #[error(
        "there is nothing to back up in {}. After a loss, run `sup-builder restore`",
        .0.display()
    )]
    Nothing(PathBuf),
    #[error("cannot write {}: {cause}. Any file that was there is unchanged", .path.display())]
    Unwritten { path: PathBuf, cause: io::Error },
    #[error("{} stays as it is, since {why}. Name another file", .path.display())]
    NotReplaced { path: PathBuf, why: &'static str },
    #[error(
        "{} stays as it is, since it holds {what}, which this host has lost. Run `sup-builder restore` \
         on it or, if the loss is meant, move it away",
        .path.display()
    )]
    WouldLose { path: PathBuf, what: &'static str },
    #[error("nothing was restored from {}: {flaw}", .path.display())]
    Flawed { path: PathBuf, flaw: Flaw },
    #[error(
        "nothing was restored, since the locks and ids that came after the backup are in the published \
         snapshot, and {0}. Only if no copy is left, add --without-snapshot: later locks \
         are then lifted, and later ids may be given twice"
    )]
    NoSnapshot(#[from] Unavailable),
    #[error(
        "nothing was restored, since the backup is of {of}, and this host is configured as {here}. \
         Name this host's own backup, or put back the configuration that goes with this one"
    )]
    OtherKind {
        of: &'static str,
        here: &'static str,
    },
    #[error("nothing was restored, since `serve` has the pushed records open. Stop it first")]
    Serving,
    #[error("nothing was restored: {0}")]
    Refused(Failure),
    #[error("{0}. Run `sup-builder restore` again")]
    Unfinished(Failure),
}

impl Classified for BackupError {}
