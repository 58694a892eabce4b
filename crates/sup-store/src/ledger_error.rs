use std::path::PathBuf;

use sup_io::failure::Classified;

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error(
        "the ledger {} is damaged: {why}. The cache is still served. Run `sup-builder restore` on a \
         backup. Without one, move the ledger aside with `sup-builder state reset ledger`, and restore it with `sup-builder ids import` from an `ids export` or, without one, from the \
         output of `show passwd` and `show group`",
        .path.display()
    )]
    Damaged { path: PathBuf, why: String },
    #[error("the ledger {} is from a later release of SUP: {why}. Upgrade sup-builder", .path.display())]
    Later { path: PathBuf, why: String },
    #[error("cannot use the ledger {}: {why}. Run as root, and check the disk and its free space", .path.display())]
    Unavailable { path: PathBuf, why: String },
}

impl Classified for LedgerError {}
