//! The SCIM 2.0 server of `sup-builder serve`. It only stores what is pushed: `client::pushed`
//! makes records of that.
//!
//! A request goes `listener` → `routes` → `api` → `patch` and `resource` → `database`.

mod api;
mod connections;
mod database;
mod discovery;
pub mod filter;
mod listener;
pub mod patch;
mod problem;
mod projection;
pub mod resource;
mod routes;
mod schema;
mod search;
mod settings;
mod tokens;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use sup_io::failure::Classified;

pub use database::Database;
pub use listener::start;
pub use schema::Kind;
pub use settings::Settings;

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
    Unusable {
        path: PathBuf,
        cause: database::Fault,
    },
    #[error("cannot listen on {0}: {1}. Stop what holds the port, or change [source] listen")]
    Listen(SocketAddr, io::Error),
}

impl Classified for ServerError {}
