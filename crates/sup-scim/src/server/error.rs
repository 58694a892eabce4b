//! Why the server cannot start, or cannot use its database.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use sup_io::failure::Classified;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Unsound(&'static str),
    #[error("it has schema version {0}, so it needs a later release of SUP")]
    Later(u32),
    #[error("the system gives no random numbers for an id")]
    NoRandomness,
}

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(
        "there is no database of pushed users at {}. Start `sup-builder serve`. If a cache exists \
         already, restore the file, or run `serve --new-database` once and push everyone again",
        .0.display()
    )]
    Missing(PathBuf),
    #[error(
        "cannot use {}: {cause}. If it is damaged, restore it, or move it away with \
         `sup-builder state reset pushed`, run \
         `sup-builder serve --new-database` once and push everyone again",
        .path.display()
    )]
    Unusable { path: PathBuf, cause: Fault },
    #[error(
        "{} lacks changes that `serve` had acknowledged, so people who were deactivated may be \
         active in it. Its -wal file was lost or damaged, or it is an older copy. Have the provider \
         push everyone again, check `sync --dry-run`, and run `sync --force` once",
        .0.display()
    )]
    Incomplete(PathBuf),
    #[error("cannot listen on {0}: {1}. Stop what holds the port, or change [source] listen")]
    Listen(SocketAddr, io::Error),
}

impl Classified for ServerError {}
